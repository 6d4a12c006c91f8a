#include "caf/bridge.hpp"

#include <orrery/caf.hpp>

#include <caf/detail/sync_request_bouncer.hpp>
#include <caf/forwarding_actor_proxy.hpp>

#include "caf/exact_archive.hpp"
#include "caf/scheduler.hpp"
#include "control.hpp"

namespace orrery {

namespace detail {
namespace {

using Stages = caf::mailbox_element::forwarding_stack;

/// Like the table of handlers, a property of the program.
std::vector<std::function<void(caf::actor_system_config&)>>& registered_types() {
  static std::vector<std::function<void(caf::actor_system_config&)>> types;
  return types;
}

int node_number(const caf::node_id& node) {
  return static_cast<int>(static_cast<const caf::node_id::default_data&>(*node).process_id()) - 1;
}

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
                        &node.caf().unit());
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

/// Another node has made a proxy for one of ours, and needs to hear when it ends.
struct CafProxyMade {
  static constexpr Route route = Route::node;
  caf::actor_id id = 0;

  void arrive(Node& /*node*/, const Envelope& envelope) const {
    // Through the broker's mailbox, so as to follow the actor's last messages.
    auto report = [broker = bridge().broker(), to = envelope.source,
                   ended = id](const caf::error& reason) {
      caf::anon_send(broker, caf::close_atom::value, to, ended, reason);
    };
    if (const caf::strong_actor_ptr actor = caf_system().registry().get(id)) {
      actor->get()->attach_functor(report);
    } else {
      report(caf::exit_reason::unknown);
    }
  }
};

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

caf::node_id caf_node(int node) {
  // Any host will do but the zero one, and any process but 0.
  return caf::make_node_id(node + 1, caf::node_id::default_data::host_id_type{1});
}

void add_registered_caf_types(caf::actor_system_config& config) {
  for (const auto& add : registered_types()) add(config);
}

void register_with_caf(std::function<void(caf::actor_system_config&)> add) {
  registered_types().push_back(std::move(add));
}

CafBridge::CafBridge(caf::execution_unit& unit)
    : unit_(unit),
      proxies_(unit.system(), *this),
      broker_(unit.system().spawn<caf::hidden + caf::lazy_init>(broker_behavior)) {
  unit.proxy_registry_ptr(&proxies_);
}

void CafBridge::close() {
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

}  // namespace detail

caf::actor_system& caf_system() { return detail::Node::current().caf().system(); }

caf::actor caf_handle(AnyRef actor) {
  detail::Node& node = detail::Node::current();
  const detail::Address& address = detail::RefAccess::address(actor);
  if (address.node != node.id || node.directory.find_host(address.host) == nullptr ||
      node.directory.has_ended(address)) {
    throw std::logic_error("caf_handle needs an actor that is alive on this node");
  }
  return node.directory.life_of(address).handle();
}

}  // namespace orrery
