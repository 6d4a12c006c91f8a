#pragma once

#include <orrery/graph/schedule.hpp>

/// Schedules for the collectives that have a root or fold their data.
namespace orrery::graph {

/// A broadcast, gather, scatter, reduce or all-reduce along a binary tree.
Schedule tree(Goal goal);
/// A gather or scatter with one message for each member.
Schedule star(Goal goal);
/// A broadcast, reduce or all-reduce in which each member looks after one piece of the data.
Schedule by_pieces(Goal goal);

Schedule doubling_all_reduce(int members);
/// Halves the data in each of log2 P steps, then doubles it again. Needs a power of two.
Schedule halving_all_reduce(int members);
Schedule doubling_scan(int members);

}  // namespace orrery::graph
