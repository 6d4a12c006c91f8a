#include "watching.hpp"

#include <orrery/actor.hpp>

#include "control.hpp"

namespace orrery {

namespace detail {
namespace {

/// A message for the runtime's side of an actor, which may have ended. Questions among them are
/// answered by hand, and later.
template <class M, bool Asks>
void run_urgent(void* object, const Envelope& envelope) {
  decode<M>(envelope.payload.subspan(Asks ? sizeof(Request) : 0))
      .arrive(Node::current().directory, envelope, object != nullptr);
}

template <class M, bool Asks>
const HandlerId urgent_handler = register_handler(
    {.run = run_urgent<M, Asks>, .message = &typeid(M), .route = Route::urgent, .asks = Asks});

template <class M>
void urge(const Address& actor, const M& message) {
  post(actor, urgent_handler<M, false>, Pace::now, NoHead{}, message);
}

/// Asks for a `Down`: as the answer, or else as a message to `watcher`.
struct Watch {
  Address watcher;
  HandlerId handler = 0;

  void arrive(Directory& directory, const Envelope& envelope, bool alive) const {
    const auto report = [*this, actor = RefAccess::make<AnyRef>(envelope.to),
                         request = request_in(envelope)](bool failed, std::string reason) {
      Down down{actor, failed, std::move(reason)};
      if (request != Request::none) {
        answer(request, std::move(down));
      } else {
        post(watcher, handler, Pace::now, NoHead{}, std::move(down));
      }
    };
    if (!alive) {
      report(false, "it had ended already");
      return;
    }
    directory.life_of(envelope.to).watch([report](const std::optional<std::string>& failure) {
      report(failure.has_value(), failure.value_or("it stopped"));
    });
  }
};

/// A linked actor has failed. The answer says whether a monitor heard of it.
struct Kill {
  std::string cause;

  void arrive(Directory& directory, const Envelope& envelope, bool alive) const {
    const Request request = request_in(envelope);
    if (alive) {
      directory.state_of(envelope.to).killer = request;
      directory.fail_running(cause);
    } else if (request != Request::none) {
      answer(request, false);
    }
  }
};

struct Link {
  Address other;

  void arrive(Directory& directory, const Envelope& envelope, bool alive) const {
    if (alive) {
      directory.life_of(envelope.to);  // An element's state lasts as long as it has a life.
      directory.state_of(envelope.to).links.push_back(other);
    } else {
      urge(other, Kill{locate({other, envelope.handler}) + " was linked to one that had ended"});
    }
  }
};

struct Unlink {
  Address other;

  void arrive(Directory& directory, const Envelope& envelope, bool alive) const {
    if (alive) std::erase(directory.state_of(envelope.to).links, other);
  }
};

/// Takes its turn in the mailbox.
struct Stop {
  static constexpr Route route = Route::actor;
  void arrive(Node& node, const Envelope& /*envelope*/) const { node.directory.stop_running(); }
};

Task<> spread(std::vector<Address> links, Kill kill, bool heard, Request killer) {
  std::vector<Task<bool>> answers;
  answers.reserve(links.size());
  for (const Address& linked : links) {
    answers.push_back(request<bool>(linked, urgent_handler<Kill, true>, forever, kill));
  }
  for (Task<bool>& elsewhere : answers) heard |= co_await elsewhere;
  if (killer != Request::none) {
    answer(killer, heard);
  } else if (!heard) {
    Node::current().endpoint.fail(kill.cause);
  }
}

}  // namespace

bool is_watch(const Envelope& envelope) {
  return *handlers[envelope.handler].message == typeid(Watch);
}

bool is_harmless_if_lost(const Envelope& envelope) {
  const Handler& handler = handlers[envelope.handler];
  return *handler.message == typeid(Stop) ||
         (*handler.message == typeid(Down) && handler.route == Route::actor &&
          !decode<Down>(envelope.payload).failed);
}

void announce_end(const Address& actor, const std::vector<Address>& links,
                  const std::optional<std::string>& failure, bool watched, Request killer) {
  if (failure) {
    detach(spread(links, Kill{*failure}, watched, killer));
  } else {
    for (const Address& linked : links) urge(linked, Unlink{actor});
  }
}

void monitor(const Address& watcher, HandlerId handler, const Address& watched) {
  if (watcher.node < 0) throw std::logic_error("the watcher of a monitor is an empty Ref");
  urge(watched, Watch{watcher, handler});
}

}  // namespace detail

void AnyRef::stop() const { detail::tell(address_, detail::Stop{}); }

Task<Down> AnyRef::ended() const {
  return detail::request<Down>(address_, detail::urgent_handler<detail::Watch, true>,
                               detail::forever, detail::Watch{});
}

void link(AnyRef one, AnyRef other) {
  if (!one || !other) throw std::logic_error("an empty Ref cannot be linked");
  if (one == other) return;
  const detail::Address& first = detail::RefAccess::address(one);
  const detail::Address& second = detail::RefAccess::address(other);
  detail::urge(first, detail::Link{second});
  detail::urge(second, detail::Link{first});
}

}  // namespace orrery
