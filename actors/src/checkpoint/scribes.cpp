#include "checkpoint/scribes.hpp"

#include <orrery/actor.hpp>

namespace orrery::detail::checkpoint {
namespace {

/// Does one node's work on the files.
struct Scribe {
  struct Write {
    std::string folder;
    Plan plan;
  };
  struct Verify {
    std::string folder;
    std::vector<ShareIndex> shares;
    std::vector<std::uint32_t> sections;
  };
  struct Restore {
    std::string folder;
    std::vector<ShareIndex> shares;
    Plan plan;
  };

  Task<ShareIndex> on(Write write) {
    ShareWriter writer(write.folder, this_node(), write.plan.known);
    for (const ElementsPlan& elements : write.plan.elements) save_elements(elements, writer);
    for (const CellsPlan& cells : write.plan.cells) co_await save_cells(cells, writer);
    co_return writer.finish();
  }

  void on(const Verify& verify) {
    for (const ShareIndex& share : verify.shares) {
      ShareReader reader(verify.folder, share);
      for (const Chunk& chunk : share.chunks) {
        if (std::ranges::count(verify.sections, chunk.section) != 0) {
          reader.read(chunk);
        } else {
          reader.skip(chunk);
        }
      }
    }
  }

  Task<> on(Restore restore) {
    for (const ShareIndex& share : restore.shares) {
      ShareReader reader(restore.folder, share);
      for (const Chunk& chunk : share.chunks) co_await restore_chunk(restore.plan, reader, chunk);
    }
  }

  static Task<> restore_chunk(const Plan& plan, ShareReader& reader, const Chunk& chunk) {
    for (const ElementsPlan& elements : plan.elements) {
      if (elements.section != chunk.section) continue;
      return restore_elements(elements, plan.known, chunk.table, reader.read(chunk));
    }
    for (const CellsPlan& cells : plan.cells) {
      if (cells.section != chunk.section) continue;
      return restore_cells(cells, chunk.table, reader.read(chunk));
    }
    reader.skip(chunk);
    return {};
  }
};

/// Gives each node a scribe, and the order that `order_for(node)` makes.
template <std::invocable<int> OrderFor>
auto ask_scribes(OrderFor order_for) {
  using Order = std::invoke_result_t<OrderFor, int>;
  std::vector<Task<Awaited<Returned<Scribe, Order>>>> answers;
  answers.reserve(node_count());
  for (int node = 0; node < node_count(); ++node) {
    const Ref<Scribe> scribe = spawn<Scribe>(node);
    const Order order = order_for(node);
    answers.push_back(scribe.ask(order));
    scribe.stop();
  }
  return answers;
}

/// Unlike `when_all`, this lets no node go on writing after the caller has heard of a failure.
Task<> after_all(std::vector<Task<>> tasks) {
  std::optional<std::string> failure;
  for (Task<>& task : tasks) {
    try {
      co_await task;
    } catch (const ActorError& error) {
      if (!failure) failure = error.text();
    }
  }
  if (failure) throw std::runtime_error(*failure);
}

Task<> collect(Task<ShareIndex> answer, ShareIndex& share) { share = co_await answer; }

/// On as many nodes as saved them, each reads its own.
std::vector<ShareIndex> read_by(int node, const std::vector<ShareIndex>& shares) {
  std::vector<ShareIndex> own;
  std::ranges::copy_if(shares, std::back_inserter(own),
                       [&](const ShareIndex& share) { return share.node % node_count() == node; });
  return own;
}

}  // namespace

Task<std::vector<ShareIndex>> write_shares(const std::filesystem::path& folder, const Plan& plan) {
  auto answers = ask_scribes([&](int /*node*/) { return Scribe::Write{folder, plan}; });
  std::vector<ShareIndex> shares(answers.size());
  std::vector<Task<>> collecting(answers.size());
  for (std::size_t node = 0; node < answers.size(); ++node) {
    collecting[node] = collect(std::move(answers[node]), shares[node]);
  }
  co_await after_all(std::move(collecting));
  std::erase_if(shares, [](const ShareIndex& share) { return share.chunks.empty(); });
  co_return shares;
}

Task<> verify_shares(const std::filesystem::path& folder, const std::vector<ShareIndex>& shares,
                     const std::vector<std::uint32_t>& sections) {
  return after_all(ask_scribes(
      [&](int node) { return Scribe::Verify{folder, read_by(node, shares), sections}; }));
}

Task<> restore_shares(const std::filesystem::path& folder, const std::vector<ShareIndex>& shares,
                      const Plan& plan) {
  return after_all(
      ask_scribes([&](int node) { return Scribe::Restore{folder, read_by(node, shares), plan}; }));
}

}  // namespace orrery::detail::checkpoint
