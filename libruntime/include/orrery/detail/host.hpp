#pragma once

// What owns actors' objects on a node, and how one is created there.

#include <orrery/detail/dispatch.hpp>

#include <memory>
#include <tuple>

namespace orrery::detail {

/// Owns one spawned actor, or one node's elements of an array.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// What takes the messages for `whole_host`.
  virtual void* object() = 0;
  /// Null for an element that has ended.
  void* element(std::uint32_t index) {
    const std::uint32_t offset = index - row_.first_index;
    return offset < row_.count ? row_.memory + (offset * row_.stride) : look_for(index);
  }
  virtual void destroy_element(std::uint32_t /*index*/) {}

  /// From now on, `add_load` is told how long the elements' handlers run.
  void start_timing();
  bool is_timed() const { return timed_; }
  virtual void add_load(std::uint32_t /*index*/, double /*seconds*/) {}

 protected:
  /// Elements that are all alive and lie side by side, and so are found without a search.
  struct Row {
    std::byte* memory = nullptr;
    std::size_t stride = 0;
    std::uint32_t first_index = 0;
    std::uint32_t count = 0;
  };
  void set_row(const Row& row) { row_ = row; }

 private:
  virtual void* look_for(std::uint32_t /*index*/) { return nullptr; }

  Row row_;
  bool timed_ = false;
};

/// Adds the time until the end of the scope to an element's load, if its host is timed.
class LoadTimer {
 public:
  explicit LoadTimer(const Address& actor = current_context().actor);
  LoadTimer(const LoadTimer&) = delete;
  LoadTimer& operator=(const LoadTimer&) = delete;
  ~LoadTimer();

 private:
  Host* host_ = nullptr;  ///< Null unless it is timed. No host ends while a handler runs.
  std::uint32_t index_;
  double start_ = 0;
};

template <class T>
class ActorHost final : public Host {
 public:
  template <class... Arguments>
    requires std::is_aggregate_v<T>
  explicit ActorHost(Arguments&&... arguments) : actor_{std::forward<Arguments>(arguments)...} {}
  template <class... Arguments>
  explicit ActorHost(Arguments&&... arguments) : actor_(std::forward<Arguments>(arguments)...) {}

  void* object() override { return &actor_; }

 private:
  T actor_;
};

/// Stands for the message that an actor handles while its constructor runs.
struct Construction {};

template <std::derived_from<Host> H, class... Arguments>
void construct(void* host, const Envelope& envelope) {
  *static_cast<std::unique_ptr<Host>*>(host) =
      std::apply([](Arguments&&... each) { return std::make_unique<H>(std::move(each)...); },
                 decode<std::tuple<Arguments...>>(envelope.payload));
}

/// Creates an `H`, which errors call a `T`.
template <class T, std::derived_from<Host> H, class... Arguments>
inline const HandlerId spawn_handler =
    register_handler({.run = construct<H, Arguments...>,
                      .discard = discard<std::tuple<Arguments...>>,
                      .actor = &typeid(T),
                      .message = &typeid(Construction),
                      .route = Route::spawn});

/// A node must be sent the spawns of one creator in the order of their ids.
HostId new_host_id();

/// Null unless that host is alive on this node.
Host* find_host(HostId id);

/// For a destructor that sends, and that may run after its node has ended.
bool is_on_a_node();

/// Whether a message for this actor, which is on this node, would have to wait.
bool is_busy(const Address& actor);

/// Delivers a message to an actor of this node, ahead of all that has yet to be delivered.
void deliver_now(const Envelope& envelope);

/// Asks by `deliver_now`, with a message that is encoded already.
Task<> request_now(Address to, HandlerId handler, Bytes message, UntypedAnswer::Accept accept);

/// Makes an actor the running one until the end of the scope.
class Acting {
 public:
  explicit Acting(const Context& context);
  Acting(const Acting&) = delete;
  Acting& operator=(const Acting&) = delete;
  ~Acting();

  /// Field by field: a wide copy of what has just been written waits for all earlier stores.
  void become(const Context& context) const {
    current_.actor.host = context.actor.host;
    current_.actor.index = context.actor.index;
    current_.actor.node = context.actor.node;
    current_.handler = context.handler;
  }

 private:
  Context& current_;
  Context outer_;
};

}  // namespace orrery::detail
