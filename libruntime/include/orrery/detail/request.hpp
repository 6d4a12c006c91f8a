#pragma once

// Asking, and answering.

#include <orrery/detail/handler.hpp>
#include <orrery/error.hpp>
#include <orrery/task.hpp>

#include <functional>
#include <optional>

namespace orrery::detail {

class Node;

/// Says where an answer goes. Zero wants none.
enum class Request : std::uint64_t { none };

/// The patience of an `ask` that has no timeout.
inline constexpr net::Time forever = net::Time::max();

/// A place in a node's order of timers.
struct TimerKey {
  net::Time due{};
  std::uint64_t serial = 0;
  friend auto operator<=>(const TimerKey&, const TimerKey&) = default;
};

/// Waits for the answer to one request.
class AnswerWaiter : public Waiter {
 public:
  AnswerWaiter(const Address& asked, HandlerId handler, net::Time patience);
  ~AnswerWaiter() override;

  Request request() const { return request_; }
  virtual void accept(Bytes answer) = 0;
  std::string awaited() const override;

 private:
  Node& node_;
  Address asked_;
  HandlerId handler_;
  Request request_;
  std::optional<TimerKey> timeout_;
};

/// What a `void` handler answers.
struct Nothing {};
template <class R>
using AnswerFor = std::conditional_t<std::is_void_v<R>, Nothing, R>;

template <class R>
struct Answer final : AnswerWaiter {
  using AnswerWaiter::AnswerWaiter;
  void accept(Bytes answer) override { value.emplace(decode<AnswerFor<R>>(answer)); }

  std::optional<AnswerFor<R>> value;
};

/// Hands the answer to a function, which has to decode it if it may own buffers.
class UntypedAnswer final : public AnswerWaiter {
 public:
  using Accept = std::function<void(Bytes)>;

  UntypedAnswer(const Address& asked, HandlerId handler, Accept accept_answer);

 private:
  void accept(Bytes answer) override;

  Accept accept_;
};

/// A reference to the message is safe, as it is sent before the first suspension.
template <class R, class M>
Task<R> request(Address to, HandlerId handler, net::Time patience, M&& message) {
  Answer<R> answer(to, handler, patience);
  post(to, handler, pace_for(to), answer.request(), std::forward<M>(message));
  co_await answer;
  if constexpr (!std::is_void_v<R>) co_return std::move(*answer.value);
}

void receive_answer(void* object, const Envelope& envelope);

template <class R>
inline const HandlerId answer_handler = register_handler({.run = receive_answer,
                                                          .discard = discard<R, sizeof(Request)>,
                                                          .message = &typeid(R),
                                                          .route = Route::node});

/// The node that waits for `request`.
Address asker_of(Request request);
const Context& current_context();

template <class R>
void answer(Request request, R&& value) {
  post(asker_of(request), answer_handler<std::remove_cvref_t<R>>, pace_for(current_context().actor),
       request, std::forward<R>(value));
}

/// The exception being handled, as the running actor's.
ActorError caught_error();

/// Passes the exception being handled to the asker. With no asker, the running actor fails.
void handler_threw(Request request);

}  // namespace orrery::detail
