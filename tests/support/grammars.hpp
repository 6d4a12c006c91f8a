#pragma once

#include <orrery/graph/grammar.hpp>

#include <fmt/format.h>

#include <random>
#include <string>

#include "support/files.hpp"

namespace test {

/// One of the grammars in apps/examples, with its parameter `n` set.
inline orrery::graph::Grammar example_grammar(const std::string& name, std::int64_t n) {
  auto definition =
      orrery::graph::read_grammar(in_source_tree("apps/examples/" + name + ".grammar"));
  definition.set("n", n);
  return orrery::graph::Grammar(definition);
}

/// Actors that pass messages and each other around at random, until the messages' fuel runs out.
inline std::string random_grammar(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> words) {
    return words.begin()[random() % words.size()];
  };
  const auto anyone = [&] { return pick({"self", "peer", "peer", "who", "fresh"}); };
  std::string text = "message M(fuel, who: actor) message N(fuel, who: actor)\n";
  for (const char* state : {"A", "B"}) {
    text += fmt::format("actor {}(peer: actor) {{\n", state);
    for (const char* message : {"M", "N"}) {
      if (random() % 6 == 0) continue;
      text += fmt::format("on {0}(fuel, _) when fuel == 0 {{}} on {0}(fuel, who) {{", message);
      text += fmt::format(" new fresh = A({})", anyone());
      for (auto sends = random() % 3; sends > 0; --sends) {
        text += fmt::format(" send {}(fuel - 1, {}) to {}", pick({"M", "N"}), anyone(), anyone());
      }
      if (random() % 2 == 0) text += fmt::format(" become {}({})", pick({"A", "B"}), anyone());
      text += random() % 3 == 0 ? " emit fuel }\n" : "}\n";
    }
    text += "}\n";
  }
  const auto root = [&] { return pick({"a", "b", "c"}); };
  return text + fmt::format(
                    "start {{ new a = A({}) new b = B({}) new c = A({}) send M(2, {}) to a "
                    "send N(1, {}) to {} send M(1, {}) to {} }}",
                    root(), root(), root(), root(), root(), root(), root(), root());
}

}  // namespace test
