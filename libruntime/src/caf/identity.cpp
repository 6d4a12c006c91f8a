#include "caf/identity.hpp"

#include <orrery/caf.hpp>

#include "caf/bridge.hpp"
#include "caf/observers.hpp"
#include "node.hpp"

namespace orrery {

namespace detail {
namespace {

using Failure = std::optional<std::string>;

class IdentityActor final : public caf::event_based_actor, public CafIdentity {
 public:
  IdentityActor(caf::actor_config& config, Node& node, const Address& actor)
      : event_based_actor(config), node_(node), actor_(actor), self_(ctrl()) {}

  const char* name() const override { return "orrery.actor"; }

  /// CAF ends an actor that has no behaviour.
  caf::behavior make_behavior() override {
    return {[](caf::ok_atom) {}};
  }

  void end(const Failure& failure) override {
    const caf::strong_actor_ptr until_done = self_;
    quit(failure ? caf::make_error(caf::sec::runtime_error, *failure) : caf::error());
    // Outside CAF's own dispatch, `quit` only takes note.
    finalize();
  }

  caf::actor handle() override { return this; }

  void attach(caf::attachable_ptr observer) override {
    if (attachments_until_pruning_-- == 0)
      attachments_until_pruning_ = prune_observers(*this).size();
    event_based_actor::attach(std::move(observer));
  }

  void on_exit() override {
    self_.reset();
    const Failure failure = failure_in(fail_state_);
    node_.directory.bury(actor_, failure, failure ? ask_observers(*this) : Receipts());
  }

 private:
  Failure failure_in(const caf::error& reason) const {
    if (!reason || reason == caf::exit_reason::normal) return std::nullopt;
    if (reason == caf::sec::runtime_error && reason.context().match_elements<std::string>()) {
      return reason.context().get_as<std::string>(0);
    }
    return "a CAF actor ended an actor on node " + std::to_string(node_.id) + " with " +
           system().render(reason);
  }

  Node& node_;
  Address actor_;
  caf::strong_actor_ptr self_;
  std::size_t attachments_until_pruning_ = 0;
};

}  // namespace
}  // namespace detail

caf::actor caf_handle(AnyRef actor) {
  detail::Node& node = detail::Node::current();
  const detail::Address& address = detail::RefAccess::address(actor);
  if (address.node != node.id || node.directory.find_host(address.host) == nullptr ||
      node.directory.has_ended(address)) {
    throw std::logic_error("caf_handle needs an actor that is alive on this node");
  }
  detail::CafIdentity*& identity = node.directory.state_of(address).caf_identity;
  if (identity == nullptr) {
    // Hidden, or the system would wait for it at shutdown; lazy, so that it is never scheduled.
    const caf::actor made =
        caf_system().spawn<detail::IdentityActor, caf::hidden + caf::lazy_init>(node, address);
    identity = static_cast<detail::IdentityActor*>(caf::actor_cast<caf::abstract_actor*>(made));
  }
  return identity->handle();
}

}  // namespace orrery
