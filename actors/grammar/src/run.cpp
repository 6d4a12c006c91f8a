// The root's side of a grammar's run: it deals out rounds, and collects garbage between them.

#include <orrery/grammar.hpp>
#include <orrery/node.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>

#include "actor.hpp"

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
    begin_round(true, {});
    while (true) {
      co_await quiescence();
      std::vector<Survey> surveys = co_await survey();
      read_diaries(surveys);
      const GarbageScan scan = scan_garbage(surveys);
      if (std::ranges::none_of(surveys, [](const Survey& each) { return each.diary.ran_out; })) {
        scan.fill(result_.last);
        break;
      }
      resupply(surveys, scan);
      co_await bury(scan.garbage());
      begin_round(false, scan.live());
    }
    if (options_.record_history) result_.history = history();
    co_return std::move(result_);
  }

 private:
  Task<std::vector<Survey>> survey() const {
    std::vector<Task<Survey>> surveys;
    surveys.reserve(nodes_);
    for (int node = 0; node < nodes_; ++node)
      surveys.push_back(array_[node].ask(Survey::Request{}));
    return when_all(std::move(surveys));
  }

  // Gives each node its supply, from the lowest ids that are not alive. The roots come first.
  void deal_ids(std::vector<Round>& rounds, const std::vector<ActorId>& alive) const {
    const std::size_t turn = std::max(ids_a_turn, grammar_.program().start.creations.size());
    auto next_alive = alive.begin();
    ActorId next = 0;
    for (bool dealt = true; std::exchange(dealt, false);) {
      for (int node = 0; node < nodes_; ++node) {
        Round& round = rounds[node];
        if (round.unused_count == supplies_[node]) continue;
        for (; next_alive != alive.end() && *next_alive == next; ++next_alive) ++next;
        const ActorId end = next_alive != alive.end() ? *next_alive : Layout::max_size;
        const auto count = std::min<std::size_t>(
            {turn, supplies_[node] - round.unused_count, static_cast<std::size_t>(end - next)});
        if (count == 0) {
          throw graph::RewriteError("the grammar has more actors than an array holds");
        }
        round.unused.push_back(
            {static_cast<std::uint32_t>(next), static_cast<std::uint32_t>(count)});
        round.unused_count += count;
        next += static_cast<ActorId>(count);
        dealt = true;
      }
    }
  }

  void begin_round(bool is_first, const std::vector<ActorId>& alive) const {
    const graph::GrammarLimits& limits = options_.limits;
    // One rewrite too many is allowed, to tell a run that needs more from one that has ended.
    const Round allowance{
        .is_first = is_first,
        .rewrites = std::min(limits.rewrites - result_.rewrites, UINT64_MAX - 1) + 1,
        .growth = static_cast<std::int64_t>(
            std::clamp<std::uint64_t>(limits.size / nodes_, size_, INT64_MAX / 2))};
    std::vector<Round> rounds(nodes_, allowance);
    deal_ids(rounds, alive);
    for (int node = 0; node < nodes_; ++node) {
      std::ranges::reverse(rounds[node].unused);
      array_[node].send(rounds[node]);
    }
  }

  void resupply(const std::vector<Survey>& surveys, const GarbageScan& scan) {
    std::size_t most = std::max(size_, ample_supply);
    if (4 * scan.garbage().size() < scan.live().size()) {
      most = std::max(most, std::min(trusted_growth * size_, options_.limits.size));
    }
    for (int node = 0; node < nodes_; ++node) {
      std::size_t& supply = supplies_[node];
      const std::size_t doubled = surveys[node].diary.ran_out ? std::min(2 * supply, most) : 0;
      supply = std::max({supply, most / nodes_, doubled});
    }
  }

  void read_diaries(const std::vector<Survey>& surveys) {
    std::vector<Emission> emissions;
    const auto append = [](auto& all, const auto& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    for (int node = 0; node < nodes_; ++node) {
      const Diary& diary = surveys[node].diary;
      if (!diary.fault.empty()) throw graph::RewriteError(diary.fault);
      result_.rewrites += diary.rewrites;
      append(emissions, diary.emissions);
      append(logs_[node].events, diary.events);
    }
    graph::detail::check_rewrites(options_.limits.rewrites, result_.rewrites);
    std::ranges::stable_sort(emissions, {}, &Emission::clock);
    for (const Emission& emission : emissions) result_.last.emissions.push_back(emission.emitted);
  }

  GarbageScan scan_garbage(std::vector<Survey>& surveys) {
    std::vector<Holdings> holdings;
    holdings.reserve(nodes_);
    for (Survey& survey : surveys) holdings.push_back(std::move(survey.holdings));
    GarbageScan scan(grammar_.program(), std::move(holdings));

    Configuration& last = result_.last;
    graph::detail::check_size(options_.limits.size, scan.live().size(), scan.messages(),
                              last.emissions.size());
    size_ = scan.live().size() + scan.messages() + last.emissions.size();
    last.next_actor = std::max(last.next_actor, scan.id_limit());
    // An id is about to be used again, so what its actor emitted moves to one that never will be.
    for (auto& emission : last.emissions) {
      if (emission.actor >= 0 && scan.is_garbage(emission.actor)) {
        emission.actor = retired_ - emission.actor;
      }
    }
    retired_ -= last.next_actor;
    return scan;
  }

  Task<> bury(const std::vector<ActorId>& garbage) const {
    std::vector<Bury> burials(nodes_);
    for (const ActorId id : garbage) burials[id % nodes_].garbage.push_back(id);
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
  std::size_t size_ = 0;  // Of the configuration, as the limit counts it, at the last scan.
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
