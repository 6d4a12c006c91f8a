#include "trace/tracing.hpp"

#include <fmt/core.h>

#include "node.hpp"
#include "trace/script.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

Tracing::Tracing(Options& options) {
  if (!options.replay.empty()) {
    try {
      script_ = std::make_unique<Script>(options.replay);
    } catch (const graph::TraceError& error) {
      throw UsageError(fmt::format("--replay: {}", error.what()));
    }
    if (options.nodes != 0 && options.nodes != script_->nodes()) {
      throw UsageError(fmt::format("--nodes is {}, but {} was recorded on {}; leave --nodes out",
                                   options.nodes, options.replay, script_->nodes()));
    }
    options.nodes = script_->nodes();
    options.transport = Transport::emulated_switch;
  }
  if (options.trace.empty()) return;
  std::error_code unrelated;
  if (std::filesystem::equivalent(options.trace, options.replay, unrelated)) {
    throw UsageError(
        fmt::format("--trace would overwrite {}, which is being replayed", options.replay));
  }
  file_ = std::filesystem::absolute(options.trace);
}

void Tracing::create_file() const {
  if (!file_.empty()) create_trace(file_);
}

Tracing::~Tracing() = default;

void Tracing::attach(Node& node) const {
  if (!file_.empty() || script_) node.tracer = std::make_unique<Tracer>(node, file_, script_.get());
}

}  // namespace orrery::detail
