#pragma once

// The keyed receive: values that go to a handler which is under way, not to the mailbox.

#include <orrery/ref.hpp>

#include <concepts>
#include <cstdint>
#include <string_view>

namespace orrery {

/// Pairs a `post` with a `receive`. Operations with the top bit set are Orrery's own.
struct Key {
  std::uint64_t operation = 0;
  std::uint64_t source = 0;
  std::uint64_t step = 0;

  friend bool operator==(const Key&, const Key&) = default;
};

namespace detail {

/// Waits, as the running actor, for one value with one key.
class KeyedWaiter : public Waiter {
 public:
  /// `what` names the value in a deadlock report. If empty, its type does.
  KeyedWaiter(const Key& key, HandlerId handler, std::string_view what = {});
  ~KeyedWaiter() override;

  /// Takes the value if it came early, or else joins the node's table.
  void start();
  void arrive(const Envelope& envelope);
  std::string awaited() const override;
  std::uint64_t progress() const override { return key_.step; }

 private:
  virtual void accept(Bytes value) = 0;

  Node& node_;
  Address actor_;
  Key key_;
  HandlerId handler_;
  bool listed_ = false;
  std::string_view what_;
};

template <std::invocable<Bytes> Accept>
Task<> await_keyed(Key key, HandlerId handler, std::string_view what, Accept accept_value) {
  struct Typed final : KeyedWaiter {
    using KeyedWaiter::KeyedWaiter;
    void accept(Bytes value) override { (*function)(value); }
    Accept* function = nullptr;
  };
  Typed waiter(key, handler, what);
  waiter.function = &accept_value;
  waiter.start();
  co_await waiter;
}

void receive_keyed(void* object, const Envelope& envelope);

template <class T>
inline const HandlerId keyed_handler = register_handler({.run = receive_keyed,
                                                         .discard = discard<T, sizeof(Key)>,
                                                         .copy_out = copy_out_for<T, sizeof(Key)>(),
                                                         .message = &typeid(T),
                                                         .route = Route::node});

/// A value that a program has posted to an element, and that the element has yet to receive.
struct UnreceivedValue {
  std::uint32_t index = 0;
  Key key;
  HandlerId handler = 0;
};

/// One of those that wait on this node for the elements of `array`, if any does.
std::optional<UnreceivedValue> unreceived_value(HostId array);

/// The type of a value that is only bytes.
struct RawBytes {};

/// Posts `size` bytes, which `write` puts straight into the transport. They are aligned to 8.
template <std::invocable<std::span<std::byte>> Write>
void post_bytes(AnyRef to, const Key& key, std::size_t size, Write write, Pace pace = Pace::now) {
  std::byte* const out =
      begin_message(RefAccess::address(to), keyed_handler<RawBytes>, sizeof key + size, pace);
  encode(key, out);
  write(std::span(out + sizeof key, size));
  end_message();
}

inline void post_bytes(AnyRef to, const Key& key, Bytes bytes, Pace pace = Pace::now) {
  post_encoded(RefAccess::address(to), keyed_handler<RawBytes>, pace,
               std::as_bytes(std::span(&key, 1)), bytes);
}

/// Shows `read` the bytes of a `post_bytes` where they lie, as soon as they are here. Its exception
/// is the task's. `what` names them in a deadlock report, and has to outlive the task.
template <std::invocable<Bytes> Read>
Task<> receive_bytes(const Key& key, std::string_view what, Read read) {
  return await_keyed(key, keyed_handler<RawBytes>, what, std::move(read));
}

}  // namespace detail

/// Sends `value` to whichever handler of `to` calls `receive` with this key, now or later. Values
/// with one key from one sender arrive in order.
template <class T>
void post(AnyRef to, const Key& key, T&& value) {
  using Value = detail::Carried<T>;
  if constexpr (detail::must_travel<Value>()) {
    detail::post(detail::RefAccess::address(to), detail::keyed_handler<Value>, detail::Pace::now,
                 key, detail::make_message<Value>(std::forward<T>(value)));
  }
}

/// Gives the next value posted to the running actor with this key, which has to be a `T`.
template <std::movable T>
Task<T> receive(Key key) {
  std::optional<T> value;
  co_await detail::await_keyed(key, detail::keyed_handler<T>, {}, [&value](detail::Bytes bytes) {
    value.emplace(detail::decode<T>(bytes));
  });
  co_return std::move(*value);
}

}  // namespace orrery
