#include "parts.hpp"

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  bench::lattice::measure_heat(report);
  bench::lattice::measure_solvers(report);
  bench::lattice::measure_life(report);
  bench::lattice::measure_balance(report);
  bench::lattice::measure_modes(report);
  return report.finish();
}
