#pragma once

#include "harness/report.hpp"

namespace bench::lattice {

/// Heat as a plain rule: its memory, its speed beside MPI, and how its time grows.
void measure_heat(Report& report);
/// The five solvers, beside their peers and on two nodes.
void measure_solvers(Report& report);
/// `orrery life` beside Golly's QuickLife.
void measure_life(Report& report);
/// What balancing gains where the cost lies in one half.
void measure_balance(Report& report);
/// The three kinds of synchronisation, in the switch's virtual time.
void measure_modes(Report& report);

}  // namespace bench::lattice
