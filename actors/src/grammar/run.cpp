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
// A configuration in which a collection found little may grow to so many times its size before the
// next, within its limit.
constexpr std::size_t trusted_growth = 16;
// Ids are dealt to the nodes in turn, so that few lie unused below those that are.
constexpr std::size_t ids_a_turn = 256;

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
    for (bool is_first = true;; is_first = false) {
      begin_round(is_first);
      co_await quiescence();
      std::vector<Task<Survey>> surveys;
      surveys.reserve(nodes_);
      for (int node = 0; node < nodes_; ++node) {
        surveys.push_back(array_[node].ask(Survey::Request{}));
      }
      const std::vector<Survey> answers = co_await when_all(std::move(surveys));
      assemble(answers);
      const std::vector<bool> is_garbage = collect();
      if (std::ranges::none_of(answers, &Survey::ran_out)) break;
      resupply(answers, std::ranges::count(is_garbage, true));
      co_await bury(is_garbage);
    }
    if (options_.record_history) result_.history = history();
    co_return std::move(result_);
  }

 private:
  std::size_t size() const { return result_.last.size() + result_.last.emissions.size(); }

  // Gives each node its supply, from the lowest ids that are not alive. The roots come first.
  void deal_ids(std::vector<Round>& rounds) const {
    const std::vector<Configuration::Actor>& alive = result_.last.actors;
    const std::size_t turn = std::max(ids_a_turn, grammar_.program().start.creations.size());
    auto next_alive = alive.begin();
    ActorId next = 0;
    for (bool dealt = true; std::exchange(dealt, false);) {
      for (int node = 0; node < nodes_; ++node) {
        Round& round = rounds[node];
        if (round.unused_count == supplies_[node]) continue;
        for (; next_alive != alive.end() && next_alive->id == next; ++next_alive) ++next;
        const ActorId end = next_alive != alive.end() ? next_alive->id : Layout::max_size;
        const auto count = std::min<std::size_t>(
            {turn, supplies_[node] - round.unused_count, static_cast<std::size_t>(end - next)});
        if (count == 0)
          throw graph::RewriteError("the grammar has more actors than an array holds");
        round.unused.push_back(
            {static_cast<std::uint32_t>(next), static_cast<std::uint32_t>(count)});
        round.unused_count += count;
        next += static_cast<ActorId>(count);
        dealt = true;
      }
    }
  }

  void begin_round(bool is_first) const {
    const graph::GrammarLimits& limits = options_.limits;
    // One rewrite too many is allowed, to tell a run that needs more from one that has ended.
    const Round allowance{
        .is_first = is_first,
        .rewrites = std::min(limits.rewrites - result_.rewrites, UINT64_MAX - 1) + 1,
        .growth = static_cast<std::int64_t>(
            std::clamp<std::uint64_t>(limits.size / nodes_, size(), INT64_MAX / 2))};
    std::vector<Round> rounds(nodes_, allowance);
    deal_ids(rounds);
    for (int node = 0; node < nodes_; ++node) {
      std::ranges::reverse(rounds[node].unused);
      array_[node].send(rounds[node]);
    }
  }

  void resupply(const std::vector<Survey>& surveys, std::size_t collected) {
    std::size_t most = std::max(size(), ample_supply);
    if (4 * collected < result_.last.actors.size()) {
      most = std::max(most, std::min(trusted_growth * size(), options_.limits.size));
    }
    for (int node = 0; node < nodes_; ++node) {
      std::size_t& supply = supplies_[node];
      const std::size_t doubled = surveys[node].ran_out ? std::min(2 * supply, most) : 0;
      supply = std::max({supply, most / nodes_, doubled});
    }
  }

  void assemble(const std::vector<Survey>& surveys) {
    Configuration& now = result_.last;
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
    }
    options_.limits.check_rewrites(result_.rewrites);

    order_actors(surveys);
    now.next_message = 0;
    for (auto& message : now.messages) message.id = now.next_message++;
    std::ranges::stable_sort(emissions, {}, &Emission::clock);
    for (const Emission& emission : emissions) now.emissions.push_back(emission.emitted);
  }

  // Each node's actors come by rising id, and ids go round the nodes.
  void order_actors(const std::vector<Survey>& surveys) {
    Configuration& now = result_.last;
    const auto roots = std::ssize(grammar_.program().start.creations);
    const std::size_t stride = 2 + state_width_of(grammar_.program());
    std::vector<std::span<const std::int64_t>> unread;
    unread.reserve(nodes_);
    std::size_t count = 0;
    for (const Survey& survey : surveys)
      count += unread.emplace_back(survey.actors).size() / stride;
    now.actors.clear();
    now.actors.reserve(count);
    for (ActorId id = 0; now.actors.size() < count;) {
      for (std::span<const std::int64_t>& words : unread) {
        if (!words.empty() && words[0] == id) {
          graph::Label& state =
              now.actors.emplace_back(Configuration::Actor{.id = id, .is_root = id < roots}).state;
          state.symbol = static_cast<std::uint32_t>(words[1]);
          std::ranges::copy(words.first(stride).subspan(2), state.fields.begin());
          words = words.subspan(stride);
        }
        ++id;
      }
      now.next_actor = std::max(now.next_actor, id);
    }
  }

  // Returns, for each id, whether its actor has been collected.
  std::vector<bool> collect() {
    Configuration& now = result_.last;
    std::vector<bool> is_garbage(now.next_actor);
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
    return is_garbage;
  }

  Task<> bury(const std::vector<bool>& is_garbage) const {
    std::vector<Bury> burials(nodes_);
    for (ActorId id = 0; id < std::ssize(is_garbage); ++id) {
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
