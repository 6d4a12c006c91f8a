#pragma once

#include <caf/actor.hpp>
#include <caf/execution_unit.hpp>
#include <caf/monitorable_actor.hpp>
#include <caf/node_id.hpp>
#include <caf/proxy_registry.hpp>

#include "watching.hpp"

namespace orrery::detail {

/// For an actor that has failed and has yet to tell CAF: whether its observers will hear. For a
/// proxy, that depends on the proxy's own.
Receipts ask_observers(caf::monitorable_actor& actor);

/// Carries plain CAF actors' messages between nodes. A remote actor is one of CAF's own forwarding
/// proxies, and the broker that they forward to sends over Orrery's transport.
class CafBridge final : caf::proxy_registry::backend {
 public:
  explicit CafBridge(caf::execution_unit& unit);

  caf::execution_unit& unit() { return unit_; }
  caf::proxy_registry& proxies() { return proxies_; }
  const caf::actor& broker() const { return broker_; }

  /// Ends every actor whose handle has left the node, as must happen before their system ends.
  void close();

 private:
  caf::strong_actor_ptr make_proxy(caf::node_id node, caf::actor_id id) override;
  void set_last_hop(caf::node_id* /*node*/) override {}

  caf::execution_unit& unit_;
  caf::proxy_registry proxies_;
  caf::actor broker_;
};

}  // namespace orrery::detail
