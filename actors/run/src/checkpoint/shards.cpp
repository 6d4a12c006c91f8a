#include "checkpoint/shards.hpp"

#include <orrery/actor.hpp>

#include "checkpoint/shard_file.hpp"

namespace orrery::detail::checkpoint {
namespace {

/// Writes one node's shard, or reads those that fall to it.
struct ShardWriter {
  struct Write {
    std::string folder;
    Plan plan;
  };
  struct Verify {
    std::string folder;
    std::vector<ShardIndex> shards;
    std::vector<std::uint32_t> sections;
  };
  struct Restore {
    std::string folder;
    std::vector<ShardIndex> shards;
    Plan plan;
  };

  Task<ShardIndex> on(Write write) {
    ShardFileWriter writer(write.folder, this_node(), write.plan.known);
    for (const NodeWork& work : write.plan.work) co_await work.save.get()(work.bytes, writer);
    co_return writer.finish();
  }

  void on(const Verify& verify) {
    for (const ShardIndex& shard : verify.shards) {
      ShardFileReader reader(verify.folder, shard);
      for (const Chunk& chunk : shard.chunks) {
        if (std::ranges::count(verify.sections, chunk.section) != 0) {
          reader.read(chunk);
        } else {
          reader.skip(chunk);
        }
      }
    }
  }

  Task<> on(Restore restore) {
    for (const ShardIndex& shard : restore.shards) {
      ShardFileReader reader(restore.folder, shard);
      for (const Chunk& chunk : shard.chunks) co_await restore_chunk(restore.plan, reader, chunk);
    }
  }

  static Task<> restore_chunk(const Plan& plan, ShardFileReader& reader, const Chunk& chunk) {
    const auto work = std::ranges::find(plan.work, chunk.section, &NodeWork::section);
    if (work != plan.work.end()) {
      return work->restore.get()(work->bytes, {chunk.table, reader.read(chunk), plan.known});
    }
    reader.skip(chunk);
    return {};
  }
};

/// Gives each node a `ShardWriter`, and the order that `order_for(node)` makes.
template <std::invocable<int> OrderFor>
auto ask_writers(OrderFor order_for) {
  using Order = std::invoke_result_t<OrderFor, int>;
  std::vector<Task<Awaited<Returned<ShardWriter, Order>>>> answers;
  answers.reserve(node_count());
  for (int node = 0; node < node_count(); ++node) {
    const Ref<ShardWriter> writer = spawn<ShardWriter>(node);
    const Order order = order_for(node);
    answers.push_back(writer.ask(order));
    writer.stop();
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

Task<> collect(Task<ShardIndex> answer, ShardIndex& shard) { shard = co_await answer; }

/// By node. On as many nodes as saved them, each reads its own.
std::vector<std::vector<ShardIndex>> shared_out(const std::vector<ShardIndex>& shards) {
  std::vector<std::vector<ShardIndex>> by_node(node_count());
  for (const ShardIndex& shard : shards) {
    by_node[static_cast<std::size_t>(shard.node) % by_node.size()].push_back(shard);
  }
  return by_node;
}

}  // namespace

Task<std::vector<ShardIndex>> write_shards(const std::filesystem::path& folder, const Plan& plan) {
  auto answers = ask_writers([&](int /*node*/) { return ShardWriter::Write{folder, plan}; });
  std::vector<ShardIndex> shards(answers.size());
  std::vector<Task<>> collecting(answers.size());
  for (std::size_t node = 0; node < answers.size(); ++node) {
    collecting[node] = collect(std::move(answers[node]), shards[node]);
  }
  co_await after_all(std::move(collecting));
  std::erase_if(shards, [](const ShardIndex& shard) { return shard.chunks.empty(); });
  co_return shards;
}

Task<> verify_shards(const std::filesystem::path& folder, const std::vector<ShardIndex>& shards,
                     const std::vector<std::uint32_t>& sections) {
  const auto by_node = shared_out(shards);
  return after_all(
      ask_writers([&](int node) { return ShardWriter::Verify{folder, by_node[node], sections}; }));
}

Task<> restore_shards(const std::filesystem::path& folder, const std::vector<ShardIndex>& shards,
                      const Plan& plan) {
  const auto by_node = shared_out(shards);
  return after_all(
      ask_writers([&](int node) { return ShardWriter::Restore{folder, by_node[node], plan}; }));
}

}  // namespace orrery::detail::checkpoint
