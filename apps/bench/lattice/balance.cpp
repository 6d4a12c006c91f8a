// A lattice whose cost lies in one half, balanced and not.

#include <orrery/lattice.hpp>
#include <orrery/runtime.hpp>

#include <cmath>

#include "parts.hpp"

namespace bench::lattice {
namespace {

constexpr int reactor_side = 512;
constexpr int steps = 200;

/// Diffusion, with a reaction in the top half that takes some steps of Newton's method.
struct Reacting {
  double operator()(const orrery::View<double>& u) const {
    const double spread = u() + (0.2 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - (4 * u())));
    if (u.position().y >= reactor_side / 2) return spread;
    double left = spread;
    for (int i = 0; i < 4; ++i) {
      const double burnt = 1e-3 * std::exp(left);
      left -= (left + burnt - spread) / (1 + burnt);
    }
    return left;
  }
};

orrery::Task<std::string> react(bool balance) {
  const auto field = co_await orrery::spawn_lattice<double>(
      {reactor_side, reactor_side}, orrery::Neighbourhood::von_neumann(), {}, {.balance = balance});
  co_await field.fill([](orrery::Point at) { return orrery::Random(1, at.x, at.y).uniform(); });
  co_await field.step(Reacting{}, steps);
  co_return co_await field.state_hash();
}

}  // namespace

void measure_balance(Report& report) {
  const std::string name = "cost in one half, balanced, 2 nodes";
  if (!report.wants(name)) return;
  std::string first_hash;
  const auto whole_job = [&](bool balance) {
    std::string hash;
    const double seconds = seconds_of([&] {
      hash = orrery::Runtime({.nodes = 2, .transport = orrery::Transport::shm}).run([&] {
        return react(balance);
      });
    });
    if (first_hash.empty()) first_hash = hash;
    if (hash != first_hash) throw std::runtime_error("balancing has changed the result");
    return seconds;
  };
  report.add(compare(
      name, 1.6, [&] { return whole_job(true); },
      {{"not balanced", [&] { return whole_job(false); }}}, 5));
}

}  // namespace bench::lattice
