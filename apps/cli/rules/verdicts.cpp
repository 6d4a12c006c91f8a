#include "cli/rules/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <map>
#include <optional>

namespace rules {
namespace {

using Text = std::string_view;
using Lines = std::vector<Text>;

bool has(Text text, Text part) { return text.find(part) != Text::npos; }

/// What follows the first `mark`, or nothing.
Text after(Text text, Text mark) {
  const std::size_t at = text.find(mark);
  return at == Text::npos ? Text() : text.substr(at + mark.size());
}
Text before(Text text, Text mark) { return text.substr(0, text.find(mark)); }

std::optional<Text> line_with(const Lines& lines, Text part) {
  const auto found = std::ranges::find_if(lines, [&](Text line) { return has(line, part); });
  return found == lines.end() ? std::nullopt : std::optional(*found);
}

/// The dumps of the loops for AVX2 around one rule.
struct Loops {
  Text heading;
  Lines general;
  Lines listed;  ///< For eight neighbours, if the rule loops over them.
};

std::vector<Loops> loops_in(Text dump) {
  std::map<Text, Loops> by_symbol;
  Lines* current = nullptr;
  for (; !dump.empty(); dump = after(dump, "\n")) {
    const Text line = before(dump, "\n");
    if (!line.starts_with(";; Function ")) {
      if (current != nullptr) current->push_back(line);
      continue;
    }
    current = nullptr;
    const Text symbol = after(line, "(_ZNK6orrery6detail7lattice11StencilLoop");
    for (const Text function : {"7run_256E", "10run_listedILm8E"}) {
      if (!has(symbol, function)) continue;
      Loops& loops = by_symbol[before(symbol, function)];
      loops.heading = line;
      current = has(function, "listed") ? &loops.listed : &loops.general;
    }
  }
  std::vector<Loops> all;
  all.reserve(by_symbol.size());
  for (auto& [symbol, loops] : by_symbol) all.push_back(std::move(loops));
  return all;
}

/// The first argument of the template `Stage`.
Text rule_in(Text heading) {
  const Text up_to_second = before(after(heading, "lattice::Stage<"), "lattice::List<");
  return up_to_second.substr(0, up_to_second.rfind(", "));
}

/// The last line of the user's own that the loop's statements come from. Earlier ones may be of a
/// function that several rules call.
std::string place_in(const Lines& lines) {
  std::map<Text, int> last_lines;
  for (const Text line : lines) {
    if (!line.starts_with("  [")) continue;
    const Text file = before(line.substr(3), ":");
    if (file.starts_with("/usr/") || has(file, "include/c++/") || has(file, "include/orrery/")) {
      continue;
    }
    const Text digits = after(line, ":");
    int number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (number > 0) last_lines[file] = std::max(last_lines[file], number);
  }
  if (last_lines.empty()) return {};
  const auto& [file, number] = *last_lines.begin();
  return fmt::format("{}:{}", std::filesystem::path(file).filename().string(), number);
}

bool is_vectorised(const Lines& lines) {
  return std::ranges::any_of(lines, [](Text line) {
    return has(line, "stencil_loop.hpp") && has(line, "optimized: loop vectorized");
  });
}

/// The functions that are still called. A statement is `[place] result = name (arguments);`.
Lines calls_in(const Lines& lines) {
  Lines names;
  for (const Text line : lines) {
    const Text statement = after(line, "] ");
    if (!line.starts_with("  [") || !has(statement, " (") || !has(statement, ");")) continue;
    const Text head = before(statement, " (");
    const Text name = head.substr(head.rfind(' ') + 1);
    // What is left out are the compiler's own operations.
    const bool is_named = name.starts_with("__") || (!name.empty() && std::isalpha(name[0]) != 0);
    if (is_named && !has(statement, "_EXPR") && !has(name, "__builtin_mem") &&
        !has(name, "unreachable")) {
      names.push_back(name);
    }
  }
  return names;
}

std::string reason_for(Text rule, const Lines& lines) {
  if (has(rule, "(*)")) {
    return "it is a pointer to a function, which is called for each cell. Make it a lambda, or a "
           "struct with operator()";
  }
  Lines calls = calls_in(lines);
  const bool checks_in_loop =
      std::erase_if(calls, [](Text name) { return has(name, "refuse_read"); }) != 0;
  if (line_with(calls, "throw") || line_with(calls, "assert")) {
    return "it may throw or assert. Check the cells between steps, with count or reduce";
  }
  if (line_with(calls, "sqrt")) return "std::sqrt may set errno. Compile with -fno-math-errno";
  if (!calls.empty()) {
    return fmt::format(
        "it calls {}, which takes one number at a time. Compute that beforehand, into the rule or "
        "the terrain, or define it in a header if it is yours",
        calls.front());
  }
  const auto is_inner_loop = [](Text line) {
    return has(line, "couldn't vectorize loop") && !has(line, "stencil_loop.hpp");
  };
  if (checks_in_loop || std::ranges::any_of(lines, is_inner_loop) ||
      line_with(lines, "inner-loop")) {
    return "it has a loop that cannot be unrolled. Give that a constant length, of at most 32";
  }
  if (line_with(lines, "not affine") || line_with(lines, "gather")) {
    return "an offset or an index depends on the cell. Read all that it may need, and choose among "
           "the values";
  }
  Lines refusals;
  for (const Text line : lines) {
    if (!has(line, "not vectorized: ") || has(line, "loop nest") || has(line, "nested")) continue;
    refusals.push_back(after(line, "not vectorized: "));
  }
  // The loops over the rows are always refused for their control flow.
  const auto is_telling = [](Text words) { return !has(words, "control flow"); };
  const auto telling = std::ranges::find_if(refusals, is_telling);
  if (line_with(refusals, " / ") || line_with(refusals, " % ")) {
    return "it divides by an integer that is no constant, which vectors cannot";
  }
  if (telling == refusals.end()) {
    return "it has a branch of which both sides cannot be computed. Read cells and tables, and "
           "divide integers, ahead of the branch";
  }
  return fmt::format("g++ says: {}", *telling);
}

}  // namespace

std::vector<Verdict> verdicts_in(std::string_view dump) {
  std::vector<Verdict> verdicts;
  for (const Loops& loops : loops_in(dump)) {
    const Text rule = rule_in(loops.heading);
    Verdict verdict{std::string(rule), place_in(loops.general), is_vectorised(loops.general)};
    if (!verdict.vectorised && is_vectorised(loops.listed)) {
      verdict.vectorised = true;
      verdict.remark = "for 2, 4, 6, 8, 12, 18, 24 or 26 neighbours";
    } else if (!verdict.vectorised) {
      verdict.remark = reason_for(rule, loops.listed.empty() ? loops.general : loops.listed);
    }
    verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

}  // namespace rules
