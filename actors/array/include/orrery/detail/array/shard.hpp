#pragma once

#include <orrery/detail/array/location_table.hpp>
#include <orrery/detail/host.hpp>
#include <orrery/migration.hpp>
#include <orrery/node.hpp>
#include <orrery/ref.hpp>
#include <orrery/when_all.hpp>

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

namespace orrery::detail {

/// What another library keeps for a shard's elements, and what has to move with them.
class ShardAttachment {
 public:
  virtual ~ShardAttachment() = default;

  /// Gives up what it has for these elements, which are sorted.
  virtual std::vector<std::vector<std::byte>> pack(std::span<const std::uint32_t> indices) = 0;
  virtual void unpack(std::uint32_t index, Bytes packed) = 0;
  /// It measures the load in place of the shard.
  virtual double& load_of(std::uint32_t index) = 0;
  /// The element has ended, or left.
  virtual void forget(std::uint32_t index) = 0;
};

/// What an array's first node keeps, to lead its growth and migration.
struct HeadState;

/// One node's shard of an array, without the elements' type. Its elements lie in slots, numbered
/// in the order of their indices.
class ArrayShard : public Host {
 public:
  ~ArrayShard() override;

  void destroy_element(std::uint32_t index) final;

  /// Of the whole array, as far as this node has heard.
  Index size() const { return size_; }
  const Placement& placement() const { return placement_; }

  /// The slots that have been filled.
  std::size_t slots() const { return alive_.size(); }
  Address address_at(std::size_t slot) const {
    return {id_, static_cast<std::uint32_t>(index_at(slot)), node_};
  }
  /// For an element whose home is here.
  std::size_t slot_of(Index index) const;
  /// Null if the element has ended, or is away.
  void* at(std::size_t slot) { return alive_[slot] ? memory_at(slot) : nullptr; }
  bool is_away(std::size_t slot) const;

  /// The living elements of this node, whatever their homes, in ascending order.
  std::vector<std::uint32_t> residents();

  /// Where to send what is for an element: the node that it lives on, or else its home, if this one
  /// has not been told of its move. The home and the host always are. See also `nodes_of`.
  int node_of(Index index) const;
  const LocationTable& locations() const { return locations_; }
  void record_move(const Migration& move);
  /// From now on `element` may be asked for any index.
  void allow_migration() { migrates_ = true; }
  bool migrates() const { return migrates_; }
  /// Constructs an element that has come from another node. `destroy_element` lets one go.
  void* admit(std::uint32_t index);

  /// Null takes it away.
  void attach(ShardAttachment* attachment) { attachment_ = attachment; }
  ShardAttachment* attachment() const { return attachment_; }
  /// Of a resident, since it was last balanced.
  double& load_of(std::uint32_t index);
  void add_load(std::uint32_t index, double seconds) final;

  /// Of the indices from `first` up to `last`, those in `own` have their home here, in ascending
  /// order. That spares this node asking a layout's function about all the others.
  void learn_homes(Index first, Index last, std::span<const std::uint32_t> own);
  /// Constructs this node's elements below `size`, if it has not yet.
  void grow_to(Index size);
  /// The same, with each the last of the array while it is constructed. What a constructor sees
  /// then does not depend on how many births this node has heard of.
  void grow_one_by_one(Index size);
  /// Only that of the first node of the placement is used.
  std::shared_ptr<HeadState>& head_state() { return head_state_; }
  /// Gives every element a message.
  void deliver_to_all(HandlerId handler, const Envelope& broadcast, Bytes payload);

 protected:
  struct ElementType {
    std::size_t size;
    std::size_t alignment;
    HandlerId construction;  ///< Names an element while its constructor runs.
    void (*destroy)(void* element);
  };

  ArrayShard(const Placement& placement, Index size, const ElementType& type);

  /// For the derived destructor, while what the elements refer to is still there.
  void destroy_all();

 private:
  virtual void construct(void* memory, Index index) = 0;

  /// For a message whose sender has heard of an element before this node has.
  bool catch_up(Index size);
  Index index_at(std::size_t slot) const;
  void* look_for(std::uint32_t index) final;
  bool is_guest(Index index) const { return migrates_ && placement_.node_of(index) != node_; }
  std::size_t slots_below(Index size);
  std::size_t chunk_of(std::size_t slot) const;
  std::byte* memory_at(std::size_t slot) const;
  /// Constructs the element of a slot.
  void* fill(std::size_t slot, std::uint32_t index);
  /// For a slot whose element has been destroyed.
  void release(std::size_t slot);

  HostId id_;
  int node_;
  Placement placement_;
  Index size_;
  ElementType type_;
  Index constructed_below_ = 0;
  std::exception_ptr broken_;  ///< What a constructor threw. No element is made after that.

  // This node's block of each period; or, where a function places them, its indices.
  Index block_begin_ = 0;
  Index block_size_ = 0;
  std::vector<std::uint32_t> indices_;
  Index indices_known_below_ = 0;

  /// It has memory only while an element lives in it, so elements can come and go without end.
  struct Chunk {
    std::byte* memory = nullptr;
    std::size_t living = 0;
  };

  // Elements never move: the first are in one chunk, and those added later in small ones.
  std::size_t first_slots_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<bool> alive_;

  struct Guest {
    void* element = nullptr;
    double load = 0;
  };

  bool migrates_ = false;
  std::unordered_map<std::uint32_t, Guest> guests_;
  LocationTable locations_;
  std::vector<double> loads_;  ///< By slot. Empty until one is measured.
  ShardAttachment* attachment_ = nullptr;
  std::shared_ptr<HeadState> head_state_;
};

/// This node's shard. Throws if the array has been destroyed.
ArrayShard& shard_of(HostId array);

/// What the shards of all arrays answer to.
struct ShardActor : Concurrent {
  struct Grow {
    Index size;
  };

  void on(Grow grow) const { shard.grow_to(grow.size); }

  ArrayShard& shard;
};

template <class T>
inline const HandlerId element_construction =
    register_handler({.actor = &typeid(T), .message = &typeid(Construction)});

template <class T, class... Shared>
concept ConstructibleElement =
    (std::is_aggregate_v<T> && sizeof...(Shared) == 0) ||
    (!std::is_aggregate_v<T> &&
     (std::is_constructible_v<T, Index, Shared&...> || std::is_constructible_v<T, Shared&...>));

template <class T, class... Shared>
class TypedShard final : public ArrayShard {
 public:
  TypedShard(const Placement& placement, Index size, Shared... shared)
      : ArrayShard(placement, size, {sizeof(T), alignof(T), element_construction<T>, destroy}),
        shared_(std::move(shared)...) {}
  ~TypedShard() override { destroy_all(); }

  void* object() override { return &actor_; }
  const std::tuple<Shared...>& shared() const { return shared_; }

 private:
  static void destroy(void* element) {
    if constexpr (HasProcesses<T>) static_cast<T*>(element)->end_processes();
    std::destroy_at(static_cast<T*>(element));
  }

  void construct(void* memory, [[maybe_unused]] Index index) override {
    std::apply(
        [&](Shared&... shared) {
          if constexpr (std::is_aggregate_v<T>) {
            new (memory) T{};
          } else if constexpr (std::is_constructible_v<T, Index, Shared&...>) {
            new (memory) T(index, shared...);
          } else {
            new (memory) T(shared...);
          }
        },
        shared_);
  }

  std::tuple<Shared...> shared_;
  ShardActor actor_{{}, *this};
};

/// Has every node construct its elements. If a constructor throws, the array is destroyed again.
Task<> fill_shards(HostId array, Placement placement, Index size);
Task<Index> extend_shards(HostId array, Index count);
/// Ends when all that this node has sent so far has arrived.
Task<> flush_to_shards(HostId array);
Task<> destroy_shards(HostId array);
void broadcast_to_shards(HostId array, HandlerId handler, Bytes payload);

inline Ref<ShardActor> shard_on(HostId array, int node) {
  return RefAccess::make<Ref<ShardActor>>({.host = array, .node = array != 0 ? node : -1});
}

/// Gives the answers by node.
template <class M>
auto ask_shards(HostId array, const M& message) {
  std::vector<Task<Awaited<Returned<ShardActor, M>>>> answers;
  answers.reserve(node_count());
  for (int node = 0; node < node_count(); ++node) {
    answers.push_back(shard_on(array, node).ask(message));
  }
  return when_all(std::move(answers));
}

/// Where these elements live, as of the last migration that has ended. It asks their homes, unless
/// this node is told of every move.
Task<std::vector<int>> nodes_of(HostId array, std::vector<Index> indices);

/// Gives the elements that one exchanges with. Each of those has to give that one too.
using Neighbourhood = std::function<std::vector<Index>(Index)>;
/// On the array's first node, before any move. A node is then told where its elements' neighbours
/// live.
void set_neighbourhood(ArrayShard& head, Neighbourhood neighbourhood);

/// Refuses growth and migration, from the end of `begin` to the end of `end` or of this object.
class FrozenArray {
 public:
  explicit FrozenArray(HostId array) : array_(array) {}
  FrozenArray(const FrozenArray&) = delete;
  FrozenArray& operator=(const FrozenArray&) = delete;
  ~FrozenArray();

  /// Waits for the changes that are under way.
  Task<> begin();
  Task<> end();

 private:
  HostId array_;
  bool frozen_ = false;
};

/// Has this node's shard take over its arguments, which a message would hold a third time.
template <class Shard, class Arguments>
void construct_from_heap(void* host, const Envelope& envelope) {
  const std::unique_ptr<Arguments> arguments(
      std::bit_cast<Arguments*>(decode<std::uintptr_t>(envelope.payload)));
  *static_cast<std::unique_ptr<Host>*>(host) = std::apply(
      [](auto&... each) { return std::make_unique<Shard>(std::move(each)...); }, *arguments);
}

template <class T, class Shard, class Arguments>
inline const HandlerId heap_spawn_handler = register_handler(
    {.run = construct_from_heap<Shard, Arguments>,
     .discard =
         [](Bytes payload) { delete std::bit_cast<Arguments*>(decode<std::uintptr_t>(payload)); },
     .actor = &typeid(T),
     .message = &typeid(Construction),
     .route = Route::spawn});

/// Whether arguments of this size go to the own shard by `heap_spawn_handler`.
bool is_worth_handing_over(std::size_t bytes);

template <class T, class... Shared>
void spawn_shards(HostId array, std::tuple<Placement, Index, Shared...> arguments) {
  using Shard = TypedShard<T, Shared...>;
  using Arguments = decltype(arguments);
  const bool hands_over = is_worth_handing_over(encode(arguments, nullptr));
  for (int node = 0; node < node_count(); ++node) {
    if (hands_over && node == this_node()) continue;
    post({.host = array, .node = node}, spawn_handler<T, Shard, Placement, Index, Shared...>,
         Pace::now, NoHead{}, arguments);
  }
  if (!hands_over) return;
  post({.host = array, .node = this_node()}, heap_spawn_handler<T, Shard, Arguments>, Pace::now,
       NoHead{}, std::bit_cast<std::uintptr_t>(new Arguments(std::move(arguments))));
}

}  // namespace orrery::detail
