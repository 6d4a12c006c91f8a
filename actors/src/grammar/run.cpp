// The root's side of a grammar's run: it deals out rounds, and collects garbage between them.

#include <orrery/grammar.hpp>
#include <orrery/node.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>

#include "grammar/actor.hpp"

namespace orrery {
namespace {

using namespace detail::grammar;
using graph::Configuration;

// A node's first supply of unused elements. It doubles each time that it runs out, up to the size
// of the configuration or `ample_supply`, so that collections cost a constant for each creation.
constexpr std::size_t first_supply = 64;
constexpr std::size_t ample_supply = 4096;

class Director {
 public:
  Director(graph::Grammar grammar, GrammarOptions options, Array<Actor> array)
      : grammar_(std::move(grammar)), options_(options), array_(array), logs_(nodes_) {
    const graph::detail::Program& program = grammar_.program();
    std::size_t supply = first_supply;
    for (const auto& state : program.symbols) {
      for (const auto& rule : state.rules) supply = std::max(supply, rule.creations.size());
    }
    supplies_.assign(nodes_, supply);
    supplies_[0] += program.start.creations.size();
  }

  Task<GrammarResult> run() {
    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
      co_await begin_round(is_first);
      co_await quiescence();
      std::vector<Task<Survey>> surveys;
      surveys.reserve(nodes_);
      for (int node = 0; node < nodes_; ++node) {
        surveys.push_back(array_[node].ask(Survey::Request{}));
      }
      const std::vector<Survey> answers = co_await when_all(std::move(surveys));
      goes_on = assemble(answers);
      co_await collect();
    }
    if (options_.record_history) result_.history = history();
    co_return std::move(result_);
  }

 private:
  std::size_t size() const { return result_.last.size() + result_.last.emissions.size(); }

  Task<> begin_round(bool is_first) {
    const std::vector<Configuration::Actor>& alive = result_.last.actors;
    Index wanted = alive.size();
    for (const std::size_t supply : supplies_) wanted += supply;
    if (wanted > array_.size()) co_await array_.grow(wanted - array_.size());

    ActorId next = 0;
    auto next_alive = alive.begin();
    const graph::GrammarLimits& limits = options_.limits;
    for (int node = 0; node < nodes_; ++node) {
      // One rewrite too many is allowed, to tell a run that needs more from one that has ended.
      Round round{.is_first = is_first,
                  .rewrites = std::min(limits.rewrites - result_.rewrites, UINT64_MAX - 1) + 1,
                  .growth = static_cast<std::int64_t>(
                      std::clamp<std::uint64_t>(limits.size / nodes_, size(), INT64_MAX / 2))};
      for (; round.unused.size() < supplies_[node]; ++next) {
        if (next_alive != alive.end() && next_alive->id == next) {
          ++next_alive;
        } else {
          round.unused.push_back(next);
        }
      }
      std::ranges::reverse(round.unused);
      array_[node].send(std::move(round));
    }
  }

  // Returns whether there is more to do.
  bool assemble(const std::vector<Survey>& surveys) {
    Configuration& now = result_.last;
    const std::size_t most = std::max(size(), ample_supply);
    now.actors.clear();
    now.messages.clear();
    std::vector<Emission> emissions;
    const auto append = [](auto& all, const auto& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    for (int node = 0; node < nodes_; ++node) {
      const Survey& survey = surveys[node];
      if (!survey.fault.empty()) throw graph::RewriteError(survey.fault);
      result_.rewrites += survey.rewrites;
      append(now.messages, survey.messages);
      append(emissions, survey.emissions);
      append(logs_[node].events, survey.events);
      std::size_t& supply = supplies_[node];
      supply = std::max({supply, most / nodes_, survey.ran_out ? std::min(2 * supply, most) : 0});
    }
    options_.limits.check_rewrites(result_.rewrites);

    order_actors(surveys);
    now.next_message = 0;
    for (auto& message : now.messages) message.id = now.next_message++;
    std::ranges::stable_sort(emissions, {}, &Emission::clock);
    for (const Emission& emission : emissions) now.emissions.push_back(emission.emitted);
    return std::ranges::any_of(surveys, &Survey::ran_out);
  }

  // Each node's actors come by rising id, and ids go round the nodes.
  void order_actors(const std::vector<Survey>& surveys) {
    Configuration& now = result_.last;
    const auto roots = std::ssize(grammar_.program().start.creations);
    std::vector<std::size_t> taken(nodes_);
    now.next_actor = static_cast<ActorId>(array_.size());
    for (ActorId id = 0; id < now.next_actor; ++id) {
      const std::vector<Configuration::Actor>& actors = surveys[id % nodes_].actors;
      std::size_t& next = taken[id % nodes_];
      if (next < actors.size() && actors[next].id == id) {
        now.actors.push_back({id, actors[next++].state, id < roots});
      }
    }
  }

  Task<> collect() {
    Configuration& now = result_.last;
    std::vector<bool> is_garbage(array_.size());
    for (const auto& actor : now.actors) is_garbage[actor.id] = true;
    collect_garbage(grammar_, now);
    options_.limits.check_size(now);
    for (const auto& actor : now.actors) is_garbage[actor.id] = false;

    // An id is about to be used again, so what its actor emitted moves to one that never will be.
    for (auto& emission : now.emissions) {
      if (emission.actor >= 0 && is_garbage[emission.actor]) {
        emission.actor = retired_ - emission.actor;
      }
    }
    retired_ -= now.next_actor;

    std::vector<Bury> burials(nodes_);
    for (ActorId id = 0; id < now.next_actor; ++id) {
      if (is_garbage[id]) burials[id % nodes_].garbage.push_back(id);
    }
    std::vector<Task<>> buried;
    buried.reserve(nodes_);
    for (int node = 0; node < nodes_; ++node) buried.push_back(array_[node].ask(burials[node]));
    return when_all(std::move(buried));
  }

  graph::Computation history() {
    for (graph::detail::NodeLog& log : logs_) {
      for (const auto& symbol : grammar_.program().symbols) log.names.push_back(symbol.name);
      log.names.insert(log.names.end(), history_names.begin(), history_names.end());
      log.complete = true;
    }
    return merge(logs_);
  }

  graph::Grammar grammar_;
  GrammarOptions options_;
  Array<Actor> array_;
  int nodes_ = node_count();
  std::vector<graph::detail::NodeLog> logs_;
  std::vector<std::size_t> supplies_;
  ActorId retired_ = Configuration::start_actor - 1;
  GrammarResult result_;
};

}  // namespace

Task<GrammarResult> run_grammar(graph::Grammar grammar, GrammarOptions options) {
  const Stage stage{.program = grammar.program(), .recording = options.record_history};
  const Array<Actor> array = co_await spawn_array<Actor>(Layout::cyclic(node_count()), stage);
  Director director(std::move(grammar), options, array);
  GrammarResult result;
  std::exception_ptr error;
  try {
    result = co_await director.run();
  } catch (const graph::RewriteError&) {
    error = std::current_exception();
  }
  co_await array.destroy();
  if (error) std::rethrow_exception(error);
  co_return result;
}

}  // namespace orrery
