#include "caf/scheduler.hpp"

#include <orrery/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>

#include <iostream>

#include "caf/bridge.hpp"
#include "node.hpp"

namespace orrery::detail {

namespace {

constexpr std::size_t messages_a_turn = 64;

/// Stands for whatever plain CAF actor is running, when it calls Orrery.
struct PlainCafActor {};
const HandlerId plain_caf_actor = register_handler({.actor = &typeid(PlainCafActor)});

/// Like the table of handlers, a property of the program.
std::vector<std::function<void(caf::actor_system_config&)>>& registered_types() {
  static std::vector<std::function<void(caf::actor_system_config&)>> types;
  return types;
}

/// Serves `caf::aout`, in place of CAF's printer and its thread.
caf::behavior print_text() {
  return {[](caf::add_atom, caf::actor_id, const std::string& text) { std::cout << text; },
          [](caf::flush_atom, caf::actor_id) { std::cout.flush(); },
          [](caf::delete_atom, caf::actor_id) {}};
}

/// CAF keeps a request's timeout after the answer has come, and does not say that it has.
struct OpenRequests : caf::scheduled_actor {
  static bool contain(caf::abstract_actor* asker, caf::message_id id) {
    const auto* const actor = dynamic_cast<caf::scheduled_actor*>(asker);
    if (actor == nullptr) return true;
    const auto is_it = [id](const auto& request) { return request.first == id; };
    return std::ranges::any_of(actor->*&OpenRequests::awaited_responses_, is_it) ||
           std::ranges::any_of(actor->*&OpenRequests::multiplexed_responses_, is_it);
  }
};

}  // namespace

caf::node_id caf_node(int node) {
  // Any host will do but the zero one, and any process but 0.
  return caf::make_node_id(node + 1, caf::node_id::default_data::host_id_type{1});
}

int node_number(const caf::node_id& node) {
  return static_cast<int>(static_cast<const caf::node_id::default_data&>(*node).process_id()) - 1;
}

void register_with_caf(std::function<void(caf::actor_system_config&)> add) {
  registered_types().push_back(std::move(add));
}

/// CAF's timeouts in the node's time, which on the switch is virtual.
class CafScheduler::Clock final : public caf::detail::simple_actor_clock {
 public:
  explicit Clock(CafScheduler& owner) : owner_(owner) {}

  /// CAF reads the clock before it sets any timeout.
  time_point now() const noexcept override {
    owner_.has_timeouts_ = true;
    return time_point(owner_.node_.endpoint.now());
  }

  /// A timeout that can no longer matter must not keep the job from ending.
  void drop_answered_requests() {
    while (!schedule_.empty() && schedule_.begin()->second->subtype == request_timeout_type) {
      const auto& timeout = static_cast<const request_timeout&>(*schedule_.begin()->second);
      if (OpenRequests::contain(timeout.self->get(), timeout.id)) return;
      cancel_request_timeout(timeout.self->get(), timeout.id);
    }
  }

 private:
  CafScheduler& owner_;
};

class CafScheduler::Coordinator final : public caf::scheduler::abstract_coordinator,
                                        public caf::execution_unit {
 public:
  Coordinator(caf::actor_system& system, CafScheduler& owner)
      : abstract_coordinator(system), execution_unit(&system), owner_(owner), clock_(owner) {}

  void init(caf::actor_system_config& config) override {
    abstract_coordinator::init(config);
    // CAF leaves naming a node to its network module, which here is Orrery.
    const_cast<caf::node_id&>(abstract_coordinator::system().node()) = caf_node(owner_.node_.id);
  }
  void start() override {
    utility_actors_[printer_id] =
        abstract_coordinator::system().spawn<caf::hidden + caf::lazy_init>(print_text);
  }
  void stop() override {
    caf::anon_send_exit(utility_actors_[printer_id], caf::exit_reason::user_shutdown);
    do clock_.cancel_all();
    while (owner_.resume_ready());
  }

  void enqueue(caf::resumable* actor) override { owner_.ready_.push_back(actor); }
  void exec_later(caf::resumable* actor) override { enqueue(actor); }
  Clock& clock() noexcept override { return clock_; }

 private:
  CafScheduler& owner_;
  Clock clock_;
};

struct CafScheduler::Parts {
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

CafScheduler::CafScheduler(Node& node) : node_(node), parts_(std::make_unique<Parts>()) {
  parts_->config.module_factories.emplace_back(
      [this](caf::actor_system& system) { return coordinator_ = new Coordinator(system, *this); });
  for (const auto& add : registered_types()) add(parts_->config);
  parts_->system.emplace(parts_->config).await_actors_before_shutdown(false);
}

CafScheduler::~CafScheduler() = default;

void CafScheduler::shut_down() {
  if (bridge_) bridge_->close();
  // What the registry holds would outlive the clock, which an ending actor needs.
  caf::actor_registry& registry = system().registry();
  for (const auto& [name, actor] : registry.named_actors()) {
    if (actor) caf::anon_send_exit(actor, caf::exit_reason::kill);
    registry.erase(name);
  }
  parts_->system.reset();
  bridge_.reset();
}

caf::actor_system& CafScheduler::system() { return *parts_->system; }
caf::execution_unit& CafScheduler::unit() { return *coordinator_; }

CafBridge& CafScheduler::bridge() {
  if (!bridge_) bridge_ = std::make_unique<CafBridge>(unit());
  return *bridge_;
}

bool CafScheduler::run() {
  Clock& clock = coordinator_->clock();
  if (!clock.schedule().empty()) clock.trigger_expired_timeouts();
  const bool ran = resume_ready();
  has_timeouts_ = !clock.schedule().empty();
  return ran;
}

bool CafScheduler::resume_ready() {
  const std::size_t count = ready_.size();
  const Acting acting({{.node = node_.id}, plain_caf_actor});
  for (std::size_t i = 0; i < count; ++i) {
    caf::resumable* const actor = ready_.front();
    ready_.pop_front();
    if (actor->resume(coordinator_, messages_a_turn) == caf::resumable::resume_later) {
      ready_.push_back(actor);
    } else {
      caf::intrusive_ptr_release(actor);
    }
  }
  return count > 0;
}

std::optional<net::Time> CafScheduler::next_due() {
  if (!has_timeouts_) return std::nullopt;
  Clock& clock = coordinator_->clock();
  clock.drop_answered_requests();
  if (clock.schedule().empty()) return std::nullopt;
  return clock.schedule().begin()->first.time_since_epoch();
}

CafScheduler& Node::caf() {
  if (!caf_) caf_ = std::make_unique<CafScheduler>(*this);
  return static_cast<CafScheduler&>(*caf_);
}

}  // namespace orrery::detail

caf::actor_system& orrery::caf_system() { return detail::Node::current().caf().system(); }
