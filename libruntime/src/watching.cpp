#include "watching.hpp"

#include <orrery/actor.hpp>

#include "address_range.hpp"
#include "control.hpp"

namespace orrery {

namespace detail {
namespace {

using Role = WatchTable::Role;
using Entry = WatchTable::Entry;

/// For a message to the runtime's side of an actor, which may have ended. It follows a request,
/// which is none unless the sender wants a receipt.
template <class M>
void run_notice(void* object, const Envelope& envelope) {
  decode<M>(envelope.payload.subspan(sizeof(Request)))
      .arrive(Node::current(), envelope, object != nullptr);
}

template <class M>
const HandlerId notice_handler = register_handler(
    {.run = run_notice<M>, .message = &typeid(M), .route = M::route, .asks = true});

template <class M>
void notify(const Address& actor, const M& message, HandlerId handler = notice_handler<M>) {
  post(actor, handler, Pace::now, Request::none, message);
}

void give_receipt(const Envelope& envelope, bool heard) {
  if (const Request request = request_in(envelope); request != Request::none) {
    answer(request, heard);
  }
}

/// A linked actor has failed.
struct Kill {
  static constexpr Route route = Route::urgent;
  std::string cause;

  void arrive(Node& node, const Envelope& envelope, bool alive) const {
    if (alive && !node.directory.state_of(envelope.to).failure) {
      node.directory.state_of(envelope.to).killer = request_in(envelope);
      node.directory.fail_running(cause);
    } else {
      give_receipt(envelope, false);
    }
  }
};

/// For a task that awaits `ended()`, unless it has been cancelled.
struct DownForTask {
  static constexpr Route route = Route::node;
  Request request{};
  Down down;

  void arrive(Node& node, const Envelope& envelope, bool /*alive*/) const {
    give_receipt(envelope, deliver_answer(node, request, encoded(down)));
  }
};

struct Unwatch {
  static constexpr Route route = Route::urgent;
  Entry entry;
  std::int64_t count = 1;

  void arrive(Node& node, const Envelope& /*envelope*/, bool alive) const {
    if (alive) node.watches.add(entry, -count);
  }
};

Entry far_end(const Entry& entry) {
  const Role role = entry.role == Role::watched    ? Role::watching
                    : entry.role == Role::watching ? Role::watched
                                                   : entry.role;
  return {entry.other, role, entry.actor, entry.token};
}

/// Does what an entry is there for, now that its actor has ended. `send` sends each `Down`.
void conclude(const Entry& entry, std::int64_t count, const Down& down, const auto& send) {
  if (entry.role == Role::awaited) {
    const Request request{entry.token};
    send(asker_of(request), DownForTask{request, down}, notice_handler<DownForTask>);
    return;
  }
  notify(entry.other, Unwatch{far_end(entry), count});
  for (; entry.role == Role::watched && count > 0; --count) {
    send(entry.other, down, static_cast<HandlerId>(entry.token));
  }
}

void conclude_normally(const Entry& entry, std::int64_t count, const char* reason) {
  conclude(
      entry, count, {RefAccess::make<AnyRef>(entry.actor), false, reason},
      [](const Address& to, const auto& news, HandlerId handler) { notify(to, news, handler); });
}

struct Watch {
  static constexpr Route route = Route::urgent;
  Entry entry;

  void arrive(Node& node, const Envelope& envelope, bool alive) const {
    if (alive) {
      node.watches.add(entry, 1);
    } else if (entry.role == Role::linked) {
      notify(entry.other,
             Kill{locate({entry.other, envelope.handler}) + " was linked to one that had ended"});
    } else {
      conclude_normally(entry, 1, "it had ended already");
    }
  }
};

void watch_both_ends(const Entry& entry) {
  notify(entry.actor, Watch{entry});
  notify(entry.other, Watch{far_end(entry)});
}

class EndWaiter final : public AnswerWaiter {
 public:
  explicit EndWaiter(const Address& actor)
      : AnswerWaiter(actor, notice_handler<Watch>, forever),
        entry_{actor, Role::awaited, {}, static_cast<std::uint64_t>(request())} {
    notify(actor, Watch{entry_});
  }
  ~EndWaiter() override {
    if (await_ready()) return;
    const Node::Visit visit(home_);
    try {
      notify(entry_.actor, Unwatch{entry_});
    } catch (const JobFailed&) {  // NOLINT(bugprone-empty-catch): the next poll throws it again.
    }
  }

  void accept(Bytes answer) override { down = decode<Down>(answer); }

  Down down;

 private:
  Node* home_ = &Node::current();
  Entry entry_;
};

Task<Down> await_end(Address actor) {
  EndWaiter waiter(actor);
  co_await waiter;
  co_return std::move(waiter.down);
}

class ReceiptWaiter final : public AnswerWaiter {
 public:
  ReceiptWaiter(const Address& asked, HandlerId handler, const std::string& cause)
      : AnswerWaiter(asked, handler, forever), cause_(cause) {}

  void accept(Bytes answer) override { heard = decode<bool>(answer); }
  std::string awaited() const override { return "a monitor to hear that it failed: " + cause_; }

  bool heard = false;

 private:
  const std::string& cause_;
};

/// `news` is sent before the first suspension, and `cause` has to outlive the task.
template <class M>
Task<bool> report(Address to, const M& news, HandlerId handler, const std::string& cause) {
  try {
    ReceiptWaiter waiter(to, handler, cause);
    post(to, handler, Pace::now, waiter.request(), news);
    co_await waiter;
    co_return waiter.heard;
  } catch (const ActorError&) {
    co_return false;  // The watcher ended before it took the message.
  }
}

using Entries = std::vector<std::pair<Entry, std::int64_t>>;

/// Links come first, so a watcher that is linked too falls before it can hear.
Task<> spread(Down down, Entries entries, Receipts receipts, Request killer) {
  Receipts own = std::move(receipts);  // As a local, it ends before `down`.
  const auto send = [&](const Address& to, const auto& news, HandlerId handler) {
    own.push_back(report(to, news, handler, down.reason));
  };
  for (const auto& [entry, count] : entries) {
    if (entry.role == Role::linked) {
      send(entry.other, Kill{down.reason}, notice_handler<Kill>);
    } else {
      conclude(entry, count, down, send);
    }
  }
  bool heard = false;
  for (std::size_t i = 0; i < own.size() && !heard; ++i) heard = co_await own[i];
  if (killer != Request::none) {
    answer(killer, heard);
  } else if (!heard) {
    Node::current().endpoint.fail(down.reason);
  }
}

/// What an actor that has failed is running, for a deadlock report.
const HandlerId after_failure = register_handler({});

/// Takes its turn in the mailbox.
struct Stop {
  static constexpr Route route = Route::actor;
  void arrive(Node& node, const Envelope& /*envelope*/) const { node.directory.stop_running(); }
};

}  // namespace

bool is_watch(const Envelope& envelope) { return envelope.handler == notice_handler<Watch>; }
bool is_stop(const Envelope& envelope) { return envelope.handler == control_handler<Stop>; }

void WatchTable::add(const Entry& entry, std::int64_t count) {
  const auto place = counts_.try_emplace(entry, 0).first;
  place->second += count;
  if (place->second == 0) counts_.erase(place);
}

void WatchTable::announce_end(const Address& actor, const std::optional<std::string>& failure,
                              Receipts receipts, Request killer) {
  if (counts_.empty() && !failure) return;
  Entries to_hear_of_failure;
  auto next = counts_.lower_bound({.actor = first_within(actor)});
  while (next != counts_.end() && is_within(next->first.actor, actor)) {
    const auto [entry, count] = *next;
    next = counts_.erase(next);
    if (count < 0) continue;
    if (failure && entry.actor == actor) {
      to_hear_of_failure.emplace_back(entry, count);
    } else {
      conclude_normally(entry, count, "it stopped");
    }
  }
  if (!failure) return;
  const Acting acting({actor, after_failure});
  detach(spread({RefAccess::make<AnyRef>(actor), true, *failure}, std::move(to_hear_of_failure),
                std::move(receipts), killer));
}

void monitor(const Address& watcher, HandlerId handler, const Address& watched) {
  if (watcher.node < 0) throw std::logic_error("the watcher of a monitor is an empty Ref");
  watch_both_ends({watched, Role::watched, watcher, handler});
}

}  // namespace detail

void AnyRef::stop() const { detail::tell(address_, detail::Stop{}); }

Task<Down> AnyRef::ended() const { return detail::await_end(address_); }

void link(AnyRef one, AnyRef other) {
  if (!one || !other) throw std::logic_error("an empty Ref cannot be linked");
  if (one == other) return;
  detail::watch_both_ends(
      {detail::RefAccess::address(one), detail::Role::linked, detail::RefAccess::address(other)});
}

}  // namespace orrery
