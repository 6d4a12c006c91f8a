#include "handlers.hpp"

#include <orrery/detail/host.hpp>
#include <orrery/net/detail/caught_text.hpp>

#include <fmt/format.h>
#include <boost/core/demangle.hpp>

#include <atomic>

namespace orrery {

ActorError::ActorError(Kind kind, int node, std::string actor, std::string text)
    : std::runtime_error(fmt::format("{} on node {}: {}", actor, node, text)),
      kind_(kind),
      node_(node),
      actor_(std::move(actor)),
      text_(std::move(text)) {}

namespace detail {

constinit std::array<Handler, std::numeric_limits<HandlerId>::max() + 1> handlers{};

HandlerId register_handler(const Handler& handler) {
  static constinit std::atomic<std::size_t> next = 1;
  const std::size_t id = next++;
  if (id >= handlers.size()) {
    throw std::length_error("orrery: a program can have 65,535 pairs of actor and message types");
  }
  handlers[id] = handler;
  return static_cast<HandlerId>(id);
}

const Handler* handler_table() { return handlers.data(); }

std::string name_of(const std::type_info& type) {
  std::string name = boost::core::demangle(type.name());
  for (const std::string_view noise :
       {"(anonymous namespace)::", "__cxx11::", "orrery::detail::"}) {
    for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) {
      name.erase(at, noise.size());
    }
  }
  return name;
}

std::string actor_name(const Context& context) {
  if (context.handler == 0) return "the root task";
  const std::type_info* type = handlers[context.handler].actor;
  const std::string name = type != nullptr ? name_of(*type) : "an actor";
  return context.actor.is_element() ? fmt::format("{}[{}]", name, context.actor.index) : name;
}

std::string locate(const Context& context) {
  return fmt::format("{} on node {}", actor_name(context), context.actor.node);
}

std::string describe(const Context& context) {
  const std::type_info* message = handlers[context.handler].message;
  if (message == nullptr) return locate(context);
  if (*message == typeid(Construction)) return locate(context) + ", in its constructor";
  return fmt::format("{}, handling {}", locate(context), name_of(*message));
}

std::string describe(const Envelope& envelope) {
  return fmt::format("{} from {} to {}", name_of(*handlers[envelope.handler].message),
                     locate({{.node = envelope.source}, envelope.sender}),
                     locate({envelope.to, envelope.handler}));
}

std::string caught_text() { return net::detail::caught_text(); }

}  // namespace detail
}  // namespace orrery
