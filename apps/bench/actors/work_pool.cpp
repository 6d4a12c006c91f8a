// The work pool beside a plain recursion, and on two nodes. Every run has to give a published
// count.

#include "work_pool.hpp"

#include <orrery/runtime.hpp>

#include <algorithm>
#include <future>
#include <stdexcept>

#include "../../examples/unbalanced_tree.hpp"

namespace {

constexpr int pool_rounds = 9;

uts::Count count_below(const uts::Vertex& vertex, const uts::Tree& tree) {
  const int children = tree.children_of(vertex);
  uts::Count count{1, children == 0 ? 1 : 0, vertex.depth};
  for (int i = 0; i < children; ++i) count = count + count_below(vertex.child(i), tree);
  return count;
}

/// The first rows of a board, by the squares that their queens attack in the next row.
struct Board {
  static constexpr unsigned row = (1U << 13U) - 1;
  static constexpr std::int64_t solutions = 73'712;

  unsigned columns = 0;
  unsigned rising = 0;
  unsigned falling = 0;

  void for_each_next(auto take) const {
    for (unsigned free = row & ~(columns | rising | falling); free != 0; free &= free - 1) {
      const unsigned queen = free & -free;
      take(Board{columns | queen, (rising | queen) << 1U, (falling | queen) >> 1U});
    }
  }
};

std::int64_t count_solutions(const Board& board) {
  std::int64_t count = board.columns == Board::row ? 1 : 0;
  board.for_each_next([&](const Board& next) { count += count_solutions(next); });
  return count;
}

constexpr auto place_queen = [](const Board& board, orrery::Children<Board>& children) {
  board.for_each_next([&](const Board& next) { children.add(next); });
  return board.columns == Board::row;
};

/// `in_pool` gives a task.
template <class Result>
void add_rows(bench::Report& report, const std::string& name, Result expected, bool has_targets,
              auto serially, auto in_pool) {
  const auto timed = [expected](auto find) {
    Result result{};
    const double seconds = bench::seconds_of([&] { result = find(); });
    if (result != expected) throw std::runtime_error("a search gave a wrong count");
    return seconds;
  };
  const auto on_nodes = [&](int nodes) {
    return [&, nodes] {
      orrery::Runtime runtime({.nodes = nodes});
      return timed([&] { return runtime.run(in_pool); });
    };
  };
  const auto add = [&](const char* where, std::optional<double> target, const bench::Round& ours,
                       const bench::Peer& peer) {
    const std::string row = "work pool, " + name + where;
    if (!report.wants(row)) return;
    report.add(bench::compare(row, has_targets ? target : std::nullopt, ours, {peer}, pool_rounds));
  };
  add(", one node", 0.85, on_nodes(1), {"serial recursion", [&] { return timed(serially); }});
  add(", two nodes", 1.8, on_nodes(2), {"one node", on_nodes(1)});
  // Two runs of one node at once, which is the most that two cores can give.
  const auto side_by_side = [&] {
    std::future<double> other = std::async(std::launch::async, on_nodes(1));
    const double own = on_nodes(1)();
    return std::max(own, other.get()) / 2;
  };
  add(", two separate runs", std::nullopt, side_by_side, {"one node", on_nodes(1)});
}

}  // namespace

void work_pool(bench::Report& report) {
  for (const uts::Sample& sample : uts::samples) {
    const uts::Tree& tree = sample.tree;
    add_rows(
        report, std::string("UTS ") + sample.name, sample.published, true,
        [&] { return count_below(tree.root(), tree); },
        [&] { return orrery::explore(tree.root(), uts::visit, orrery::sum, tree); });
  }
  // An item is a few instructions here, so this shows the pool's own cost.
  add_rows(
      report, "13 queens", Board::solutions, false, [] { return count_solutions({}); },
      [] { return orrery::explore(Board{}, place_queen, orrery::sum); });
}
