#pragma once

// Plain CAF actors beside Orrery's. Opt in by including this; nothing else exposes CAF.
//
// A CAF actor spawned in `caf_system()` runs on that node's loop, so it can use any `Ref` directly.
// A `caf::actor` can travel in a message, Orrery's or CAF's, and becomes a proxy on other nodes.
// Detached and blocking actors are not supported, as they have threads of their own.

#ifdef ORRERY_WITHOUT_CAF
#error "orrery: this Orrery was built without CAF. Install CAF 0.17, and build Orrery again."
#else

#include <orrery/ref.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include <functional>
#include <memory>
#include <string>

namespace orrery {

/// The current node's actor system.
caf::actor_system& caf_system();

/// An Orrery actor of this node as CAF knows it, for a CAF actor to monitor, link to or end.
caf::actor caf_handle(AnyRef actor);

namespace detail {

template <>
inline constexpr bool has_own_codec<caf::actor> = true;
void save(Writer& writer, const caf::actor& actor);
void load(Reader& reader, caf::actor& actor);

void register_with_caf(std::function<void(caf::actor_system_config&)> add);

template <class R>
struct CafResponse final : Waiter {
  std::string awaited() const override { return "the response of a CAF actor"; }

  std::optional<AnswerFor<R>> value;
  std::string error;
};

template <class R>
void start_caf_request(const caf::actor& receiver, const caf::message& content,
                       const std::weak_ptr<CafResponse<R>>& response) {
  const auto give = [response](AnswerFor<R> value) {
    if (const auto waiter = response.lock()) {
      waiter->value = std::move(value);
      waiter->wake();
    }
  };
  const auto refuse = [response](const caf::error& error) {
    if (const auto waiter = response.lock()) {
      waiter->error = caf_system().render(error);
      waiter->wake();
    }
  };
  caf_system().spawn<caf::hidden>([=](caf::event_based_actor* self) {
    if constexpr (std::is_void_v<R>) {
      self->request(receiver, caf::infinite, content).then([give] { give({}); }, refuse);
    } else {
      self->request(receiver, caf::infinite, content).then(give, refuse);
    }
  });
}

template <class R>
Task<R> caf_request(caf::actor receiver, caf::message content) {
  // Shared, since the response may come after this task has been cancelled.
  const auto response = std::make_shared<CafResponse<R>>();
  start_caf_request<R>(receiver, content, response);
  CafResponse<R>& waiter = *response;
  co_await waiter;
  if (!waiter.value) {
    throw ActorError(ActorError::Kind::threw, this_node(), "a CAF request", waiter.error);
  }
  if constexpr (!std::is_void_v<R>) co_return std::move(*waiter.value);
}

template <class R>
Task<> keep_promise(Task<R> task, caf::response_promise promise) {
  try {
    if constexpr (std::is_void_v<R>) {
      co_await task;
      promise.deliver(caf::unit);
    } else {
      promise.deliver(co_await task);
    }
  } catch (const std::exception& error) {
    promise.deliver(caf::make_error(caf::sec::runtime_error, error.what()));
  }
}

}  // namespace detail

/// Lets CAF messages carry a `T` between nodes. Call it before the runtime starts.
template <std::copyable T>
void register_caf_type(const std::string& name) {
  detail::register_with_caf(
      [name](caf::actor_system_config& config) { config.add_message_type<T>(name); });
}

/// Sends a CAF actor, here or on another node, a request made of `values`, and gives its response.
/// A CAF error is thrown as an `ActorError`.
template <class R, class... Values>
Task<R> caf_request(const caf::actor& receiver, Values&&... values) {
  detail::refuse_unsafe_temporaries<Values...>();
  return detail::caf_request<R>(receiver, caf::make_message(std::forward<Values>(values)...));
}

/// For a CAF handler to return: answers the current request with the result of `task`, such as an
/// `ask`, or with its exception as a CAF error.
template <class R>
caf::response_promise caf_respond(caf::event_based_actor* self, Task<R> task) {
  caf::response_promise promise = self->make_response_promise();
  detail::detach(detail::keep_promise(std::move(task), promise));
  return promise;
}

}  // namespace orrery

#endif
