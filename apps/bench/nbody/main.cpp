// Whole leapfrog steps of the actors that `orrery nbody` runs, beside other direct solvers.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <orrery/gravity.hpp>
#include <orrery/runtime.hpp>

#include "harness/report.hpp"
#include "parts.hpp"
#include "peers.hpp"

namespace bench {
namespace {

using gravity::Body;
using gravity::Precision;
using gravity::Vector;

/// A Plummer sphere at rest, and the true accelerations of a sample of its bodies.
class Problem {
 public:
  explicit Problem(std::size_t count) : bodies_(gravity::plummer(count, 1).bodies) {
    for (Body& body : bodies_) body.velocity = {};
    for (std::size_t i = 0; i < count; i += stride) {
      gravity::BasicVector<long double> sum;
      for (const Body& other : bodies_) {
        const auto gap = other.position.as<long double>() - bodies_[i].position.as<long double>();
        const auto squared = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + softening * softening;
        sum += gap * (other.mass / (squared * std::sqrt(squared)));
      }
      truth_.push_back(sum.as<double>());
    }
  }

  std::span<const Body> bodies() const { return bodies_; }
  double ordered_pairs() const {
    return static_cast<double>(bodies_.size() * (bodies_.size() - 1));
  }

  /// Enough for a round to outlast the first touch of the nodes' memory, and few enough that
  /// rounding in the velocities does not hide the forces' error.
  std::int64_t steps() const { return std::llround(std::min(1.1e9 / ordered_pairs(), 1024.0)); }

  /// A round that checks what `solve` gives, and leaves its largest relative error in `error`.
  Round checked(std::function<Solution()> solve, Precision precision, double& error) const {
    return [this, solve = std::move(solve), precision, &error] {
      const Solution solution = solve();
      for (std::size_t i = 0; i < truth_.size(); ++i) {
        const double own =
            length(solution.accelerations.at(i * stride) - truth_[i]) / length(truth_[i]);
        const bool right = own < (precision == Precision::f64 ? 1e-13 : 1e-4);
        if (!right) throw std::runtime_error(fmt::format("a force is wrong by {:g}", own));
        error = std::max(error, own);
      }
      return solution.seconds;
    };
  }

 private:
  static constexpr std::size_t stride = 61;

  std::vector<Body> bodies_;
  std::vector<Vector> truth_;
};

orrery::Task<Solution> take_steps(std::span<const Body> bodies, gravity::Model model) {
  gravity::Simulation simulation = co_await gravity::Simulation::start(bodies, model);
  co_await simulation.finish();
  const std::vector<Body> moved = co_await simulation.bodies();
  co_return Solution::after(model.end.step, simulation.stepping().wall.count(), moved);
}

Round ours(const Problem& problem, const orrery::Options& options, Precision precision,
           double& error) {
  const auto solve = [&problem, options, precision] {
    const gravity::Model model{.softening = softening,
                               .precision = precision,
                               .dt = instant,
                               .end = gravity::at_step(problem.steps()),
                               .blocks = gravity::default_blocks(problem.bodies().size())};
    orrery::Runtime runtime(options);
    return runtime.run([&] { return take_steps(problem.bodies(), model); });
  };
  return problem.checked(solve, precision, error);
}

void add_figures(Row& row, const Problem& problem, double error, double peer_error) {
  row.figures["giga_pairs_a_second"] = problem.ordered_pairs() / row.figures["seconds"] / 1e9;
  row.figures["force_error"] = error;
  row.figures["peer_force_error"] = peer_error;
}

template <std::floating_point Real>
void against_plain_loop(Report& report, const Problem& problem, double target) {
  constexpr Precision precision = sizeof(Real) == 8 ? Precision::f64 : Precision::f32;
  const std::string name = fmt::format("one core, f{}, 16384 bodies", 8 * sizeof(Real));
  if (!report.wants(name)) return;

  double error = 0;
  double peer_error = 0;
  const auto plain = [&](Spelling spelling) {
    const auto solve = [&problem, spelling] {
      return plain_loop<Real>(problem.bodies(), spelling);
    };
    return Peer{"plain loop, -O3 -march=native -ffast-math",
                problem.checked(solve, precision, peer_error)};
  };
  double peak = 0;
  const Round round = [&, own = ours(problem, {}, precision, error)] {
    peak = std::max(peak, peak_flops<Real>());
    return own();
  };
  Row row = compare(name, target, round,
                    {plain(Spelling::divide), plain(Spelling::cube_inverse_root)}, 7);
  add_figures(row, problem, error, peer_error);
  row.figures["fma_peak_gflops"] = peak / 1e9;
  row.figures["share_of_fma_peak"] =
      problem.ordered_pairs() / 2 * gravity::acceleration_flops / row.figures["seconds"] / peak;
  report.add(row);
}

void against_rebound(Report& report, const Problem& problem) {
  const std::string name = "one core, f64, 16384 bodies, REBOUND";
  if (!report.wants(name)) return;

  double error = 0;
  double peer_error = 0;
  const auto solve = [&] {
    const Ending ending =
        rebound(problem.bodies(), {"direct", fmt::to_string(softening), fmt::to_string(instant)});
    return Solution::after(1, ending.seconds, ending.bodies);
  };
  const Peer peer{"REBOUND", problem.checked(solve, Precision::f64, peer_error)};
  Row row = compare(name, 7, ours(problem, {}, Precision::f64, error), {peer}, 3);
  add_figures(row, problem, error, peer_error);
  report.add(row);
}

void with_a_handful(Report& report, const Problem& problem) {
  const std::string name = "one core, f64, 5 bodies";
  if (!report.wants(name)) return;

  double error = 0;
  double peer_error = 0;
  const auto solve = [&] { return plain_leapfrog(problem.bodies(), problem.steps()); };
  const Peer peer{"plain leapfrog, -O3 -march=native -ffast-math",
                  problem.checked(solve, Precision::f64, peer_error)};
  report.add(compare(name, std::nullopt, ours(problem, {}, Precision::f64, error), {peer}, 201));
}

void against_one_core(Report& report, const Problem& problem, const orrery::Options& options,
                      std::optional<double> target) {
  const std::string name = fmt::format(
      "two {}, f64, {} bodies", options.nodes == 2 ? "nodes" : "workers", problem.bodies().size());
  if (!report.wants(name)) return;

  double error = 0;
  double peer_error = 0;
  const Peer peer{"Orrery on one core", ours(problem, {}, Precision::f64, peer_error)};
  Row row = compare(name, target, ours(problem, options, Precision::f64, error), {peer}, 11);
  add_figures(row, problem, error, peer_error);
  report.add(row);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  const bench::Problem large(16384);
  const bench::Problem small(4096);
  const orrery::Options two_nodes{.nodes = 2, .transport = orrery::Transport::shm};

  bench::against_plain_loop<double>(report, large, 2.0);
  bench::against_plain_loop<float>(report, large, 1.6);
  bench::against_rebound(report, large);
  bench::with_a_handful(report, bench::Problem(5));
  bench::against_one_core(report, large, two_nodes, 1.8);
  bench::against_one_core(report, small, two_nodes, 1.8);
  bench::tree_rows(report);
  bench::orbit_rows(report);
  // Last, because a process that has started workers must not fork.
  bench::against_one_core(report, large, {.workers = 2}, std::nullopt);
  return report.finish();
}
