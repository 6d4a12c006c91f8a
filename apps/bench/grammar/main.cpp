// Rewrites a second of a grammar on real actors, beside the same program written by hand.

#include <orrery/grammar.hpp>
#include <orrery/runtime.hpp>

#include <fmt/format.h>

#include "by_hand.hpp"
#include "harness/process.hpp"
#include "harness/report.hpp"

namespace {

using namespace orrery::graph;
using by_hand::Output;

// Next to no work in a rewrite, which shows the interpreter at its worst.
constexpr std::string_view ring = R"(
  param n = 1
  param size = 1
  message Build(left, last: actor)
  message Token(hops)
  actor Link(next: actor) {
    on Token(hops) when hops > 0 { send Token(hops - 1) to next }
    on Token(_) { emit 1 }
  }
  actor Builder {
    on Build(left, last) when left > 1 {
      new link = Link(last)
      send Token(n) to link
      send Build(left - 1, link) to self
    }
    on Build(_, last) { become Link(last)  send Token(n) to self }
  }
  start { new builder = Builder  send Build(size, builder) to builder })";

struct Program {
  std::string name;
  GrammarDefinition definition;
  std::int64_t n;
  orrery::Task<Output> (*by_hand)(std::int64_t);
  Output answer;
};

Output primes_up_to(std::int64_t n) {
  Output primes;
  std::vector<bool> composite(n + 1);
  for (std::int64_t number = 2; number <= n; ++number) {
    if (composite[number]) continue;
    primes.push_back(number);
    for (std::int64_t multiple = number; multiple <= n; multiple += number)
      composite[multiple] = true;
  }
  return primes;
}

bench::Row measure(const std::string& name, Program program, int nodes) {
  program.definition.set("n", program.n);
  const Grammar grammar(program.definition);
  std::uint64_t rewrites = 0;
  std::vector<double> ours;
  std::vector<double> theirs;
  const auto round = [&](std::vector<double>& times, const auto& run) {
    orrery::Runtime runtime({.nodes = nodes, .transport = orrery::Transport::shm});
    Output output;
    times.push_back(bench::seconds_of([&] { output = run(runtime); }));
    if (output != program.answer) throw std::runtime_error(name + " gave a wrong answer");
    return times.back();
  };
  const auto as_grammar = [&](orrery::Runtime& runtime) {
    const orrery::GrammarResult result = runtime.run([&] { return orrery::run_grammar(grammar); });
    rewrites = result.rewrites;
    return result.last.output();
  };
  const auto as_actors = [&](orrery::Runtime& runtime) {
    return runtime.run([&] { return program.by_hand(program.n); });
  };
  bench::Row row = bench::compare(
      name, 0.2, [&] { return round(ours, as_grammar); },
      {{"hand-written actors", [&] { return round(theirs, as_actors); }}}, 9);
  row.figures["rewrites_per_s"] = static_cast<double>(rewrites) / bench::median(ours);
  row.figures["peer_rewrites_per_s"] = static_cast<double>(rewrites) / bench::median(theirs);
  return row;
}

// What --trace costs where handlers do next to nothing.
bench::Row measure_tracing(const std::string& name) {
  constexpr std::int64_t hops = 200;
  const auto round = [](const std::string& file) {
    orrery::Runtime runtime({.trace = file});
    Output output;
    const double seconds =
        bench::seconds_of([&] { output = runtime.run([] { return by_hand::ring(hops); }); });
    if (output != Output(by_hand::ring_size, 1)) throw std::runtime_error("the ring lost a token");
    return seconds / (hops * by_hand::ring_size);
  };
  const std::string file = bench::beside_this_program("ring.trace");
  bench::Row row = bench::compare(
      name, std::nullopt, [&] { return round(file); }, {{"untraced", [&] { return round(""); }}},
      9);
  std::filesystem::remove(file);
  return row;
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  GrammarDefinition tokens = parse_grammar(ring);
  tokens.set("size", by_hand::ring_size);
  const Program programs[] = {
      {"sieve", read_grammar(EXAMPLES "/sieve.grammar"), 20'000, by_hand::sieve,
       primes_up_to(20'000)},
      {"tree search",
       read_grammar(EXAMPLES "/tree_search.grammar"),
       100'000,
       by_hand::tree_search,
       {20'000}},
      {"ring", tokens, 2'000, by_hand::ring, Output(by_hand::ring_size, 1)}};
  for (const Program& program : programs) {
    for (const int nodes : {1, 2}) {
      const std::string name =
          fmt::format("grammar: {}, {}", program.name, nodes == 1 ? "1 node" : "2 nodes");
      if (report.wants(name)) report.add(measure(name, program, nodes));
    }
  }
  const std::string traced = "grammar: hand-written ring, with --trace";
  if (report.wants(traced)) report.add(measure_tracing(traced));
  return report.finish();
}
