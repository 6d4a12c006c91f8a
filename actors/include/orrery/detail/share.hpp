#pragma once

#include <orrery/detail/host.hpp>
#include <orrery/layout.hpp>
#include <orrery/ref.hpp>

#include <unordered_map>
#include <vector>

namespace orrery::detail {

/// One node's share of an array, without the elements' type. Its elements lie in slots, numbered
/// in the order of their indices.
class Share : public Host {
 public:
  ~Share() override;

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

  /// An array has one timeline, which alone moves its elements. False if it has one already.
  bool take_timeline() { return !std::exchange(has_timeline_, true); }
  /// From now on `element` may be asked for any index.
  void allow_migration() { migrates_ = true; }
  bool migrates() const { return migrates_; }
  /// Constructs an element that has come from another node. `destroy_element` lets one go.
  void* admit(std::uint32_t index);

  /// Constructs this node's elements below `size`, if it has not yet.
  void grow_to(Index size);
  /// Node 0 hands out new indices, so that two who grow an array get different ones.
  Index claim(Index count);
  /// Gives every element a message.
  void deliver_to_all(HandlerId handler, const Envelope& broadcast, Bytes payload);

 protected:
  struct ElementType {
    std::size_t size;
    std::size_t alignment;
    HandlerId construction;  ///< Names an element while its constructor runs.
    void (*destroy)(void* element);
  };

  Share(const Placement& placement, Index size, const ElementType& type);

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
  std::byte* memory_at(std::size_t slot) const;

  HostId id_;
  int node_;
  Placement placement_;
  Index size_;
  Index claimed_;
  ElementType type_;
  Index constructed_below_ = 0;
  std::exception_ptr broken_;  ///< What a constructor threw. No element is made after that.

  // This node's block of each period; or, where a function places them, its indices.
  Index block_begin_ = 0;
  Index block_size_ = 0;
  std::vector<std::uint32_t> indices_;
  Index indices_known_below_ = 0;

  // Elements never move: the first are in one allocation, and those added later in chunks.
  std::size_t first_slots_ = 0;
  std::vector<std::byte*> chunks_;
  std::vector<bool> alive_;

  bool has_timeline_ = false;
  bool migrates_ = false;
  std::unordered_map<std::uint32_t, void*> guests_;
};

/// This node's share. Throws if the array has been destroyed.
Share& share_of(HostId array);

/// What the shares of all arrays answer to.
struct ArrayShare : Concurrent {
  struct Grow {
    Index size;
  };
  struct Claim {
    Index count;
  };

  void on(Grow grow) const { share.grow_to(grow.size); }
  Index on(Claim claim) const { return share.claim(claim.count); }

  Share& share;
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
class TypedShare final : public Share {
 public:
  TypedShare(const Placement& placement, Index size, Shared... shared)
      : Share(placement, size,
              {sizeof(T), alignof(T), element_construction<T>,
               [](void* element) { std::destroy_at(static_cast<T*>(element)); }}),
        shared_(std::move(shared)...) {}
  ~TypedShare() override { destroy_all(); }

  void* object() override { return &actor_; }

 private:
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
  ArrayShare actor_{{}, *this};
};

/// Has every node construct its elements. If a constructor throws, the array is destroyed again.
Task<> fill_shares(HostId array, Index size);
Task<Index> extend_shares(HostId array, Index count);
/// Ends when every node has all that this node has sent it so far.
Task<> flush_to_shares(HostId array);
Task<> destroy_shares(HostId array);
void broadcast_to_shares(HostId array, HandlerId handler, Bytes payload);

inline Ref<ArrayShare> share_on(HostId array, int node) {
  return RefAccess::make<Ref<ArrayShare>>({.host = array, .node = array != 0 ? node : -1});
}

}  // namespace orrery::detail
