#include "caf/life.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

#include "caf/scheduler.hpp"
#include "node.hpp"

namespace orrery::detail {

namespace {

class LifeActor final : public caf::event_based_actor, public Life {
 public:
  LifeActor(caf::actor_config& config, Node& node, const Address& actor)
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

  void watch(std::function<void(const Failure&)> monitor) override {
    attach_functor([this, monitor = std::move(monitor)](const caf::error& reason) {
      monitor(failure_in(reason));
    });
  }

  caf::actor handle() override { return this; }

  void on_exit() override {
    self_.reset();
    node_.directory.bury(actor_, failure_in(fail_state_), attachables_head_ != nullptr);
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
};

}  // namespace

Life& Life::begin(Node& node, const Address& actor) {
  // Hidden, or the system would wait for it at shutdown; lazy, so that it is never scheduled.
  const caf::actor life =
      node.caf().system().spawn<LifeActor, caf::hidden + caf::lazy_init>(node, actor);
  return *static_cast<LifeActor*>(caf::actor_cast<caf::abstract_actor*>(life));
}

}  // namespace orrery::detail
