#include "requests.hpp"

#include <fmt/format.h>

#include "control.hpp"

namespace orrery::detail {

namespace {

/// A request is a serial number, above the asker's node in this many bits.
constexpr unsigned node_bits = 20;

/// Null if the asker has given up.
AnswerWaiter* close_request(Node& node, Request request) {
  const auto found = node.requests.open.find(request);
  if (found == node.requests.open.end()) return nullptr;
  AnswerWaiter* const waiter = found->second;
  node.requests.open.erase(found);
  return waiter;
}

struct Refusal {
  static constexpr Route route = Route::node;
  Request request{};
  ActorError::Kind kind{};
  int actor_node = 0;
  std::string actor;
  std::string text;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    if (AnswerWaiter* const waiter = close_request(node, request)) {
      waiter->fail(std::make_exception_ptr(ActorError(kind, actor_node, actor, text)));
    }
  }
};

}  // namespace

AnswerWaiter::AnswerWaiter(const Address& asked, HandlerId handler, net::Time patience)
    : node_(Node::current()),
      asked_(asked),
      handler_(handler),
      request_(Request{++node_.requests.serial << node_bits | node_.id}) {
  if (asked.host == node_.running.actor.host && !handlers[handler].concurrent &&
      asked == node_.locations.home_of(node_.running.actor)) {
    throw ActorError(ActorError::Kind::asked_self, node_.id, actor_name(node_.running),
                     "it asked itself, and would wait for ever. Call the handler, or use send");
  }
  node_.requests.open.emplace(request_, this);
  if (patience == forever) return;
  timeout_ = node_.timers.add(patience, [this, patience] {
    if (close_request(node_, request_) == nullptr) return;
    fail(std::make_exception_ptr(ActorError(
        ActorError::Kind::timed_out, asked_.node, actor_name({asked_, handler_}),
        fmt::format("no answer to {} within {:g} s", name_of(*handlers[handler_].message),
                    std::chrono::duration<double>(patience).count()))));
  });
}

AnswerWaiter::~AnswerWaiter() {
  if (!await_ready()) node_.requests.open.erase(request_);
  if (timeout_) node_.timers.cancel(*timeout_);
}

std::string AnswerWaiter::awaited() const {
  const std::string asked = locate({asked_, handler_});
  if (handlers[handler_].route == Route::urgent) return "the end of " + asked;
  return fmt::format("the answer to {} from {}", name_of(*handlers[handler_].message), asked);
}

UntypedAnswer::UntypedAnswer(const Address& asked, HandlerId handler, Accept accept_answer)
    : AnswerWaiter(asked, handler, forever), accept_(std::move(accept_answer)) {}

void UntypedAnswer::accept(Bytes answer) { accept_(answer); }

Task<> request_now(Address to, HandlerId handler, Bytes message, UntypedAnswer::Accept accept) {
  UntypedAnswer answer(to, handler, std::move(accept));
  {
    std::vector<std::byte> payload(sizeof(Request) + message.size());
    encode(answer.request(), payload.data());
    std::ranges::copy(message, payload.data() + sizeof(Request));
    deliver_now({to, handler, current_context().handler, to.node, payload});
  }
  co_await answer;
}

Address asker_of(Request request) {
  return {.node = static_cast<int>(static_cast<std::uint64_t>(request) % (1U << node_bits))};
}

bool deliver_answer(Node& node, Request request, Bytes answer) {
  AnswerWaiter* const waiter = close_request(node, request);
  if (waiter == nullptr) return false;
  try {
    waiter->accept(answer);
    waiter->wake();
  } catch (...) {
    waiter->fail(std::current_exception());
  }
  return true;
}

void receive_answer(void* /*object*/, const Envelope& envelope) {
  if (!deliver_answer(Node::current(), decode<Request>(envelope.payload),
                      envelope.payload.subspan(sizeof(Request)))) {
    discard_payload(envelope);
  }
}

Request request_in(const Envelope& envelope) {
  return handlers[envelope.handler].asks ? decode<Request>(envelope.payload) : Request::none;
}

void refuse(Request request, const ActorError& error) {
  tell(asker_of(request),
       Refusal{request, error.kind(), error.node(), error.actor(), error.text()});
}

ActorError caught_error() {
  const Context& running = current_context();
  if (handlers[running.handler].concurrent) {
    // Such an actor only acts for others, so the error remains theirs.
    try {
      throw;
    } catch (const ActorError& error) {
      return error;
    } catch (...) {  // NOLINT(bugprone-empty-catch): anything else is its own, as below.
    }
  }
  return {ActorError::Kind::threw, running.actor.node, actor_name(running), caught_text()};
}

void handler_threw(Request request) {
  Node& node = Node::current();
  if (request != Request::none) {
    refuse(request, caught_error());
  } else {
    node.directory.fail_running(fmt::format("{}: {}", describe(node.running), caught_text()));
  }
}

}  // namespace orrery::detail
