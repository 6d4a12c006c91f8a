#include "trace/tracing.hpp"

#include <fmt/format.h>

#include "node.hpp"
#include "trace/script.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

Tracing::Tracing(Options& options) {
  if (!options.replay.empty()) {
    try {
      script_ = std::make_unique<Script>(options.replay);
    } catch (const std::invalid_argument& error) {
      throw UsageError(fmt::format("--replay: {}", error.what()));
    }
    if (options.nodes != 0 && options.nodes != script_->nodes()) {
      throw UsageError(fmt::format("--nodes is {}, but {} was recorded on {}; leave --nodes out",
                                   options.nodes, options.replay, script_->nodes()));
    }
    options.nodes = script_->nodes();
    options.transport = Transport::emulated_switch;
    fabric_ = script_->fabric_text();
  } else if (options.transport == Transport::emulated_switch) {
    fabric_ = options.fabric.empty() ? "crossbar" : options.fabric;
  }
  if (!options.trace.empty()) file_ = std::filesystem::absolute(options.trace);
}

void Tracing::create_file() const {
  if (!file_.empty()) create_trace(file_, fabric_);
}

Tracing::~Tracing() = default;

void Tracing::attach(Node& node) const {
  if (!file_.empty() || script_) node.tracer = std::make_unique<Tracer>(node, file_, script_.get());
}

std::string Tracing::objection_to_hosts(const Node& first) const {
  if (file_.empty() || first.endpoint.has_virtual_time()) return {};
  const std::string_view system = incoherent_file_system(file_);
  for (int node = 1; node < first.count && !system.empty(); ++node) {
    if (first.endpoint.shares_memory_with(node)) continue;
    return fmt::format(
        "--trace: {} is on {}, where hosts would overwrite each other's "
        "records; put it on Lustre or GPFS, or trace a run on one host",
        file_.string(), system);
  }
  return {};
}

const graph::Fabric* planned_fabric() {
  const Node& node = Node::current();
  const Script* const script = node.tracer ? node.tracer->script() : nullptr;
  return script != nullptr ? script->fabric() : node.endpoint.modelled_fabric();
}

bool is_traced() { return Node::current().tracer != nullptr; }

Stamp make_stamp(HandlerId handler, std::size_t bytes) {
  return Node::current().tracer->stamp(handler, bytes);
}

TracedEvent::TracedEvent(const Stamp& stamp) { Node::current().tracer->enter_stamped(stamp); }
TracedEvent::~TracedEvent() { Node::current().tracer->leave(); }

}  // namespace orrery::detail
