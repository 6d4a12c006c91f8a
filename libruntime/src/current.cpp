// The functions by which headers reach the current node.

#include <orrery/actor.hpp>
#include <orrery/detail/tracing.hpp>
#include <orrery/node.hpp>

#include <fmt/format.h>

#include "node.hpp"
#include "trace/tracer.hpp"

namespace orrery {

using detail::Node;

int this_node() { return Node::current().id; }
int node_count() { return Node::current().count; }
std::span<const std::string> arguments() { return Node::current().options.arguments; }
Task<> quiescence() { return Node::current().termination.quiescence(); }
void stop() { Node::current().directory.stop_running(); }

Duration now() {
  Node& node = Node::current();
  node.charge_measured_time();
  return node.tracer ? node.tracer->read_clock(node.endpoint.now()) : node.endpoint.now();
}

void charge(Duration duration) {
  const Node& node = Node::current();
  if (!node.options.measure_time) node.endpoint.charge(detail::ticks_of(duration));
}

namespace detail {

bool is_on_a_node() { return Node::current_if_any() != nullptr; }
net::Endpoint& current_endpoint() { return Node::current().endpoint; }
const Options& current_options() { return Node::current().options; }
const Context& current_context() { return Node::current().running; }

net::RawBuffer allocate_buffer(std::size_t count, std::size_t element_size) {
  if (count > PTRDIFF_MAX / element_size) throw std::bad_array_new_length();
  return current_endpoint().allocate(count * element_size);
}

HostId new_host_id() { return Node::current().directory.new_host_id(); }
Host* find_host(HostId id) { return Node::current().directory.find_host(id); }
bool is_busy(const Address& actor) { return Node::current().directory.is_busy(actor); }
void deliver_now(const Envelope& envelope) { Node::current().directory.deliver(envelope); }

void occupy(Task<> handler, Request request) {
  Node::current().directory.occupy_running(std::move(handler), request);
}
void handler_ended() { Node::current().directory.handler_ended(); }
void detach(Task<> task) { Node::current().detach(std::move(task)); }

Acting::Acting(const Context& context)
    : current_(Node::current().running),
      outer_(Node::current().start_running(context.actor, context.handler)) {}

Acting::~Acting() { current_ = outer_; }

void Host::start_timing() { timed_ = Node::current().times_elements = true; }

LoadTimer::LoadTimer(const Address& actor) : index_(actor.index) {
  Host* const host = actor.is_element() ? find_host(actor.host) : nullptr;
  if (host == nullptr || !host->is_timed()) return;
  host_ = host;
  start_ = now().count();
}

LoadTimer::~LoadTimer() {
  if (host_ != nullptr) host_->add_load(index_, now().count() - start_);
}

std::shared_ptr<void>& node_local(const std::type_info& type) {
  return Node::current().locals[type];
}

Address new_actor_address(int node) {
  if (node < 0 || node >= node_count()) {
    throw std::out_of_range(
        fmt::format("cannot spawn on node {}: the nodes are 0 to {}", node, node_count() - 1));
  }
  return {.host = new_host_id(), .node = node};
}

Address running_actor(const std::type_info& type) {
  const Context& running = current_context();
  const std::type_info* const actual = handlers[running.handler].actor;
  if (actual == nullptr || *actual != type) {
    throw std::logic_error(
        fmt::format("self<{}>() was called by {}", name_of(type), actor_name(running)));
  }
  return Node::current().locations.home_of(running.actor);
}

}  // namespace detail
}  // namespace orrery
