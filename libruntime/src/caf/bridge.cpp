#include "caf/bridge.hpp"

#include <orrery/caf.hpp>

#include <caf/detail/sync_request_bouncer.hpp>
#include <caf/forwarding_actor_proxy.hpp>

#include "caf/exact_archive.hpp"
#include "caf/observers.hpp"
#include "caf/scheduler.hpp"
#include "control.hpp"

namespace orrery::detail {

namespace {

using Stages = caf::mailbox_element::forwarding_stack;

CafBridge& bridge() { return Node::current().caf().bridge(); }

void check(const caf::error& error) {
  if (!error) return;
  Node::current().endpoint.fail("a CAF message cannot travel: " + caf_system().render(error) +
                                ". Name its types with orrery::register_caf_type");
}

template <class... Values>
std::string pack(const Values&... values) {
  CafWriter writer(bridge().unit());
  check(writer(values...));
  return std::move(writer.bytes);
}

template <class... Values>
void unpack(const std::string& bytes, Values&... values) {
  CafReader reader(bridge().unit(), bytes);
  check(reader(values...));
}

struct CafMessage {
  static constexpr Route route = Route::node;
  caf::actor_id receiver_id = 0;
  std::uint64_t id = 0;
  std::string rest;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    caf::strong_actor_ptr sender;
    Stages stages;
    caf::message content;
    unpack(rest, sender, stages, content);
    const caf::message_id message_id = caf::make_message_id(id);
    const caf::strong_actor_ptr receiver = caf_system().registry().get(receiver_id);
    if (!receiver) {
      caf::detail::sync_request_bouncer{caf::exit_reason::unreachable}(sender, message_id);
    } else if (content.match_elements<caf::link_atom, caf::strong_actor_ptr>()) {
      static_cast<caf::actor_proxy*>(content.get_as<caf::strong_actor_ptr>(1)->get())
          ->add_link(receiver->get());
    } else if (content.match_elements<caf::unlink_atom, caf::strong_actor_ptr>()) {
      static_cast<caf::actor_proxy*>(content.get_as<caf::strong_actor_ptr>(1)->get())
          ->remove_link(receiver->get());
    } else {
      receiver->enqueue(caf::make_mailbox_element(std::move(sender), message_id, std::move(stages),
                                                  std::move(content)),
                        &node.caf().bridge().unit());
    }
  }
};

struct CafActorEnded {
  static constexpr Route route = Route::node;
  caf::actor_id id = 0;
  std::string packed_reason;

  void arrive(Node& /*node*/, const Envelope& envelope) const {
    caf::error reason;
    unpack(packed_reason, reason);
    bridge().proxies().erase(caf_node(envelope.source), id, reason);
  }
};

/// Stands among an actor's observers for its proxy on another node.
struct ProxyObserver final : caf::attachable {
  ProxyObserver(int its_node, caf::actor_id observed) : node(its_node), id(observed) {}

  /// Through the broker's mailbox, so as to follow the actor's last messages.
  void actor_exited(const caf::error& reason, caf::execution_unit* /*unit*/) override {
    caf::anon_send(broker, caf::close_atom::value, node, id, reason);
  }

  caf::actor broker = bridge().broker();
  int node;
  caf::actor_id id;
};

/// Another node has made a proxy for one of ours, and needs to hear when it ends.
struct CafProxyMade {
  static constexpr Route route = Route::node;
  caf::actor_id id = 0;

  void arrive(Node& /*node*/, const Envelope& envelope) const {
    auto observer = std::make_unique<ProxyObserver>(envelope.source, id);
    if (const caf::strong_actor_ptr actor = caf_system().registry().get(id)) {
      actor->get()->attach(std::move(observer));
    } else {
      observer->actor_exited(caf::exit_reason::unknown, nullptr);
    }
  }
};

/// Asks whether anybody watches a proxy. It travels ahead of `CafActorEnded`.
struct IsCafProxyWatched {
  static constexpr Route route = Route::node;
  Request request{};
  caf::actor_id id = 0;

  void arrive(Node& /*node*/, const Envelope& envelope) const {
    const caf::strong_actor_ptr proxy = bridge().proxies().get(caf_node(envelope.source), id);
    answer(request,
           proxy && !prune_observers(*static_cast<caf::actor_proxy*>(proxy->get())).empty());
  }
};

Task<bool> is_proxy_watched(int node, caf::actor_id id) {
  Answer<bool> watched({.node = node}, control_handler<IsCafProxyWatched>, forever);
  tell(node, IsCafProxyWatched{watched.request(), id});
  co_await watched;
  co_return *watched.value;
}

Task<bool> known(bool heard) { co_return heard; }

/// CAF's proxy drops a request in silence once its actor has ended, and the asker waits for ever.
class Proxy final : public caf::forwarding_actor_proxy {
 public:
  using abstract_actor::enqueue;
  using forwarding_actor_proxy::forwarding_actor_proxy;

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override {
    if (getf(is_terminated_flag)) {
      bounce(message);
    } else {
      forwarding_actor_proxy::enqueue(std::move(message), unit);
    }
  }
};

caf::behavior broker_behavior() {
  return {
      [](caf::forward_atom, const caf::strong_actor_ptr& sender, const Stages& stages,
         const caf::strong_actor_ptr& receiver, caf::message_id id, const caf::message& content) {
        tell(node_number(receiver->node()),
             CafMessage{receiver->id(), id.integer_value(), pack(sender, stages, content)});
      },
      [](caf::monitor_atom, const caf::strong_actor_ptr& proxy) {
        tell(node_number(proxy->node()), CafProxyMade{proxy->id()});
      },
      [](caf::close_atom, int node, caf::actor_id id, const caf::error& reason) {
        tell(node, CafActorEnded{id, pack(reason)});
      },
      [](caf::delete_atom, const caf::node_id& /*node*/, caf::actor_id /*id*/) {},
  };
}

}  // namespace

Receipts ask_observers(caf::monitorable_actor& actor) {
  Receipts receipts;
  // The registry, which lists an actor whose handle has travelled, observes only to strike it out.
  int listeners = caf_system().registry().get(actor.id()) ? -1 : 0;
  for (const caf::attachable* observer : prune_observers(actor)) {
    if (const auto* const proxy = dynamic_cast<const ProxyObserver*>(observer)) {
      receipts.push_back(is_proxy_watched(proxy->node, proxy->id));
    } else {
      ++listeners;
    }
  }
  receipts.push_back(known(listeners > 0));
  return receipts;
}

CafBridge::CafBridge(caf::execution_unit& unit)
    : unit_(unit),
      proxies_(unit.system(), *this),
      broker_(unit.system().spawn<caf::hidden + caf::lazy_init>(broker_behavior)) {
  unit.proxy_registry_ptr(&proxies_);
}

void CafBridge::close() {
  for (caf::actor_id id = 1; id <= unit_.system().latest_actor_id(); ++id) {
    if (const caf::strong_actor_ptr actor = unit_.system().registry().get(id)) {
      caf::anon_send_exit(actor, caf::exit_reason::kill);
    }
  }
  caf::anon_send_exit(std::exchange(broker_, nullptr), caf::exit_reason::kill);
  proxies_.clear();
}

caf::strong_actor_ptr CafBridge::make_proxy(caf::node_id node, caf::actor_id id) {
  if (!node) return nullptr;  // An empty handle, such as an anonymous sender.
  caf::actor_config config;
  return caf::make_actor<Proxy, caf::strong_actor_ptr>(id, std::move(node), &unit_.system(), config,
                                                       broker_);
}

void save(Writer& writer, const caf::actor& actor) { writer(pack(actor)); }

void load(Reader& reader, caf::actor& actor) {
  std::string bytes;
  reader(bytes);
  unpack(bytes, actor);
}

}  // namespace orrery::detail
