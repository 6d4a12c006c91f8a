#include <orrery/graph/rewriter.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <random>

namespace orrery::graph {
namespace {

// Embeds a right-hand side in the configuration that the handle was in.
struct InPlace {
  Configuration& configuration;
  ActorId self;

  ActorId new_actor() { return configuration.next_actor++; }
  void create(ActorId id, detail::Draft state) {
    configuration.actors.push_back({id, state.label(), self == Configuration::start_actor});
  }
  void send(ActorId destination, detail::Draft message) {
    configuration.messages.push_back({configuration.next_message++, destination, message.label()});
  }
  void become(detail::Draft state) {
    configuration.actors[configuration.find_actor(self)].state = state.label();
  }
  void emit(std::int64_t value) { configuration.emissions.push_back({self, value}); }
};

const Label& state_of(const Configuration& configuration, ActorId actor) {
  return configuration.actors[configuration.find_actor(actor)].state;
}

}  // namespace

Configuration Rewriter::start() {
  Configuration configuration;
  InPlace embedding{configuration, Configuration::start_actor};
  machine_.apply(grammar_.program().start, embedding);
  return configuration;
}

const detail::Rule* Rewriter::match(const Configuration& configuration,
                                    const Configuration::Message& message) {
  const Label& state = state_of(configuration, message.destination);
  std::ranges::copy(state.fields, machine_.state_fields().begin());
  std::ranges::copy(message.label.fields, machine_.message_fields().begin());
  return machine_.match(message.destination, state.symbol, message.label.symbol);
}

bool Rewriter::can_rewrite(const Configuration& configuration,
                           const Configuration::Message& message) {
  return match(configuration, message) != nullptr;
}

std::size_t Rewriter::rewrite(Configuration& configuration, MessageId message) {
  const std::size_t position = configuration.find_message(message);
  const Configuration::Message handle = configuration.messages[position];
  const detail::Rule* rule = match(configuration, handle);
  if (rule == nullptr) {
    throw std::invalid_argument(fmt::format(
        "no production of {} takes {}", grammar_.text(state_of(configuration, handle.destination)),
        grammar_.text(handle.label)));
  }
  InPlace embedding{configuration, handle.destination};
  machine_.apply(*rule, embedding);
  configuration.messages.erase(configuration.messages.begin() + position);
  return rule->line;
}

Configuration Rewriter::follow(const Derivation& derivation) {
  Configuration configuration = start();
  for (const MessageId message : derivation) rewrite(configuration, message);
  collect_garbage(grammar_, configuration);
  return configuration;
}

std::vector<std::string> Rewriter::describe(const Derivation& derivation) {
  std::vector<std::string> sentences;
  Configuration now = start();
  for (const MessageId message : derivation) {
    const Configuration::Message handle = now.messages[now.find_message(message)];
    const Label state = state_of(now, handle.destination);
    std::size_t actor = now.actors.size();
    std::size_t sent = now.messages.size() - 1;
    std::size_t emitted = now.emissions.size();
    const std::size_t line = rewrite(now, message);

    std::string text = fmt::format("line {}: #{} {} takes {}", line, handle.destination,
                                   grammar_.text(state), grammar_.text(handle.label));
    for (; actor < now.actors.size(); ++actor) {
      text += fmt::format(", creates #{} {}", now.actors[actor].id,
                          grammar_.text(now.actors[actor].state));
    }
    for (; sent < now.messages.size(); ++sent) {
      text += fmt::format(", sends {} to #{}", grammar_.text(now.messages[sent].label),
                          now.messages[sent].destination);
    }
    for (; emitted < now.emissions.size(); ++emitted) {
      text += fmt::format(", emits {}", now.emissions[emitted].value);
    }
    if (const Label& successor = state_of(now, handle.destination); successor != state) {
      text += ", becomes " + grammar_.text(successor);
    }
    sentences.push_back(std::move(text));
  }
  return sentences;
}

GrammarRun run_sequentially(const Grammar& grammar, std::uint64_t seed,
                            const GrammarLimits& limits) {
  Rewriter rewriter(grammar);
  GrammarRun run{.last = rewriter.start()};
  Configuration& now = run.last;
  std::mt19937_64 random(seed);
  const auto choose = [&]() -> std::optional<MessageId> {
    const std::size_t count = now.messages.size();
    const std::uint64_t first = random() >> 1;
    for (std::size_t tried = 0; tried < count; ++tried) {
      const Configuration::Message& message = now.messages[(first + tried) % count];
      if (rewriter.can_rewrite(now, message)) return message.id;
    }
    return std::nullopt;
  };

  // Collecting each time that the graph has doubled costs a constant for each rewrite.
  std::size_t next_collection = 0;
  while (const auto message = choose()) {
    detail::check_rewrites(limits.rewrites, ++run.rewrites);
    rewriter.rewrite(now, *message);
    if (now.size() + now.emissions.size() < next_collection) continue;
    collect_garbage(grammar, now);
    detail::check_size(limits.size, now);
    next_collection = 2 * (now.size() + now.emissions.size());
  }
  collect_garbage(grammar, now);
  detail::check_size(limits.size, now);
  return run;
}

}  // namespace orrery::graph
