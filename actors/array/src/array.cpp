#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/detail/location.hpp>
#include <orrery/detail/tracing.hpp>

#include <fmt/format.h>

#include "changes.hpp"

namespace orrery {

Layout Layout::on(int node, Index size) {
  if (node < 0) throw std::out_of_range(fmt::format("there is no node {}", node));
  Layout layout(size);
  layout.only_node_ = node;
  return layout;
}

detail::Placement Layout::placement(int nodes) const {
  if (size_ > max_size) {
    throw std::length_error(
        fmt::format("an array holds at most {} elements, not {}", max_size, size_));
  }
  if (only_node_ >= nodes) {
    throw std::out_of_range(fmt::format("cannot put an array on node {}: the nodes are 0 to {}",
                                        only_node_, nodes - 1));
  }
  if (only_node_ >= 0) return {.period = std::max<Index>(period_, 1), .first_node = only_node_};
  return {std::max<Index>(period_, nodes), detail::CodePointer(function_), nodes};
}

Index this_index() {
  const detail::Address& running = detail::current_context().actor;
  if (!running.is_element()) throw std::logic_error("this_index() is for an array's elements");
  return running.index;
}

namespace detail {

namespace {

/// The head of a broadcast's payload.
struct Broadcast {
  std::uint64_t handler = 0;
};

void receive_broadcast(void* actor, const Envelope& envelope) {
  const auto handler = static_cast<HandlerId>(decode<Broadcast>(envelope.payload).handler);
  static_cast<ShardActor*>(actor)->shard.deliver_to_all(
      handler, envelope, envelope.payload.subspan(sizeof(Broadcast)));
}

const HandlerId broadcast_handler = register_handler({.run = receive_broadcast,
                                                      .actor = &typeid(ShardActor),
                                                      .message = &typeid(Broadcast),
                                                      .concurrent = true});

struct Flush {
  using Kind = Call;
  void apply_to(ShardActor& /*shard*/) const {}
};

struct FlushFromThere {
  using Kind = Call;
  Task<> apply_to(ShardActor& /*shard*/) const { return flush_to_shards(array); }
  HostId array = 0;
};

struct Homes {
  using Kind = Call;
  void apply_to(ShardActor& home) const { home.shard.learn_homes(first, last, own); }

  Index first = 0;
  Index last = 0;
  std::vector<std::uint32_t> own;
};

/// Has one node ask a layout's function about some indices, on behalf of all.
struct FindHomes {
  using Kind = Call;
  Task<> apply_to(ShardActor& here) const {
    std::vector<Homes> by_node(node_count(), {first, last});
    for (Index index = first; index < last; ++index) {
      by_node[here.shard.placement().node_of(index)].own.push_back(
          static_cast<std::uint32_t>(index));
    }
    std::vector<Task<>> answers;
    answers.reserve(by_node.size());
    for (int node = 0; node < node_count(); ++node) {
      answers.push_back(shard_on(array, node).ask(by_node[node]));
    }
    return when_all(std::move(answers));
  }

  HostId array = 0;
  Index first = 0;
  Index last = 0;
};

Task<> grow_shards(HostId array, Placement placement, Index first, Index last) {
  if (placement.function.get() != nullptr && node_count() > few_nodes) {
    constexpr Index slice = Index{1} << 18U;
    for (; first < last; first += slice) {
      co_await shard_on(array, this_node())
          .ask(FindHomes{array, first, std::min(first + slice, last)});
    }
  }
  co_await ask_shards(array, ShardActor::Grow{last});
}

struct Extend {
  using Kind = Call;
  Task<Index> apply_to(ShardActor& /*head*/) const { return extend(array, count); }

  static Task<Index> extend(HostId array, Index count) {
    ChangeTurn turn(array, "grow");
    co_await turn;
    const Index first = shard_of(array).size();
    if (count > Layout::max_size - first) {
      throw std::length_error(fmt::format("an array holds at most {} elements", Layout::max_size));
    }
    co_await grow_shards(array, shard_of(array).placement(), first, first + count);
    co_return first;
  }

  HostId array = 0;
  Index count = 0;
};

}  // namespace

int Placement::ask_function(Index index) const {
  const int node = function.get()(index, nodes);
  if (node < 0 || node >= nodes) {
    throw std::out_of_range(fmt::format(
        "a layout put element {} on node {}, but the nodes are 0 to {}", index, node, nodes - 1));
  }
  return node;
}

Index ArrayHandle::current_size() const {
  const Host* const shard = find_host(id);
  return shard != nullptr ? static_cast<const ArrayShard*>(shard)->size() : size;
}

void ArrayHandle::check_index(Index index) const {
  if (index < current_size()) return;
  throw std::out_of_range(
      fmt::format("index {} is beyond the end of an array of {}", index, current_size()));
}

ArrayHandle running_array(const std::type_info& type) {
  const Address running = running_actor(type);
  if (!running.is_element()) throw std::logic_error("this_array() is for an array's elements");
  const ArrayShard& shard = shard_of(running.host);
  return {running.host, shard.size(), shard.placement()};
}

ArrayShard& shard_of(HostId array) {
  Host* const shard = find_host(array);
  if (shard == nullptr) throw std::logic_error("the array has been destroyed");
  return *static_cast<ArrayShard*>(shard);
}

Task<> fill_shards(HostId array, Placement placement, Index size) {
  std::exception_ptr error;
  try {
    co_await grow_shards(array, placement, 0, size);
    co_return;
  } catch (const ActorError&) {
    error = std::current_exception();
  }
  co_await destroy_shards(array);
  std::rethrow_exception(error);
}

Task<Index> extend_shards(HostId array, Index count) {
  return head_of(array).ask(Extend{array, count});
}

// A trace has the true size of every message.
bool is_worth_handing_over(std::size_t bytes) { return bytes >= (1U << 20U) && !is_traced(); }

Task<> flush_to_shards(HostId array) {
  std::vector<Task<>> answers;
  for (const int node : nodes_sent_to()) answers.push_back(shard_on(array, node).ask(Flush{}));
  return when_all(std::move(answers));
}

Task<> destroy_shards(HostId array) {
  // What the caller has sent to elements that are away has a second leg to go.
  if (const Host* const own = find_host(array);
      own != nullptr && static_cast<const ArrayShard*>(own)->migrates()) {
    co_await ask_shards(array, FlushFromThere{array});
  }
  std::vector<Task<Down>> ends;
  ends.reserve(node_count());
  for (int node = 0; node < node_count(); ++node) {
    shard_on(array, node).stop();
    ends.push_back(shard_on(array, node).ended());
  }
  const std::vector<Down> downs = co_await when_all(std::move(ends));
  const auto failed = std::ranges::find(downs, true, &Down::failed);
  if (failed != downs.end()) throw std::runtime_error(failed->reason);
}

void broadcast_to_shards(HostId array, HandlerId handler, Bytes payload) {
  const Broadcast head{handler};
  for (int node = 0; node < node_count(); ++node) {
    post_encoded(RefAccess::address(shard_on(array, node)), broadcast_handler, Pace::now,
                 std::as_bytes(std::span(&head, 1)), payload);
  }
}

}  // namespace detail
}  // namespace orrery
