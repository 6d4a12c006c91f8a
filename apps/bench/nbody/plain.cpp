#include <cmath>

#include "harness/report.hpp"
#include "peers.hpp"

namespace bench {
namespace {

template <class Real, Spelling spelling>
Solution all_pairs(std::span<const gravity::Body> bodies) {
  const std::size_t count = bodies.size();
  std::vector<Real> x(count), y(count), z(count), mass(count);
  for (std::size_t i = 0; i < count; ++i) {
    x[i] = static_cast<Real>(bodies[i].position.x);
    y[i] = static_cast<Real>(bodies[i].position.y);
    z[i] = static_cast<Real>(bodies[i].position.z);
    mass[i] = static_cast<Real>(bodies[i].mass);
  }

  Solution solution{.accelerations = std::vector<gravity::Vector>(count)};
  solution.seconds = seconds_of([&] {
    for (std::size_t i = 0; i < count; ++i) {
      Real ax = 0, ay = 0, az = 0;
      for (std::size_t j = 0; j < count; ++j) {
        const Real dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
        const Real squared = dx * dx + dy * dy + dz * dz + static_cast<Real>(softening * softening);
        const Real inverse = 1 / std::sqrt(squared);
        const Real factor = spelling == Spelling::divide ? mass[j] / (squared * std::sqrt(squared))
                                                         : mass[j] * inverse * inverse * inverse;
        ax += factor * dx;
        ay += factor * dy;
        az += factor * dz;
      }
      solution.accelerations[i] = {ax, ay, az};
    }
  });
  return solution;
}

#if defined(__AVX512F__)
constexpr std::size_t vector_bytes = 64;
#elif defined(__AVX__)
constexpr std::size_t vector_bytes = 32;
#else
constexpr std::size_t vector_bytes = 16;
#endif

}  // namespace

template <std::floating_point Real>
Solution plain_loop(std::span<const gravity::Body> bodies, Spelling spelling) {
  return spelling == Spelling::divide ? all_pairs<Real, Spelling::divide>(bodies)
                                      : all_pairs<Real, Spelling::cube_inverse_root>(bodies);
}

Solution plain_leapfrog(std::span<const gravity::Body> bodies, std::int64_t steps) {
  std::vector<gravity::Body> moving(bodies.begin(), bodies.end());
  const double seconds = seconds_of([&] {
    for (std::int64_t step = 0; step < steps; ++step) {
      for (std::size_t i = 0; i < moving.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
          const gravity::Vector gap = moving[j].position - moving[i].position;
          const double squared = dot(gap, gap) + softening * softening;
          const double factor = instant / (squared * std::sqrt(squared));
          moving[i].velocity += gap * (moving[j].mass * factor);
          moving[j].velocity -= gap * (moving[i].mass * factor);
        }
      }
      for (gravity::Body& body : moving) body.position += body.velocity * instant;
    }
  });
  return Solution::after(steps, seconds, moving);
}

template <std::floating_point Real>
double peak_flops() {
  using Lanes [[gnu::vector_size(vector_bytes)]] = Real;
  constexpr int chains = 12;
  constexpr int rounds = 2'000'000;
  volatile Real opaque = 0.5;

  const double seconds = seconds_of([&] {
    // Here, so that they can stay in registers.
    Lanes values[chains];
    for (Lanes& value : values) value = Lanes{} + opaque;
    const Lanes factor = Lanes{} + opaque;
    const Lanes term = Lanes{} + opaque;
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (Lanes& value : values) value = value * factor + term;
    }
    Lanes sum{};
    for (const Lanes& value : values) sum += value;
    for (std::size_t lane = 0; lane < vector_bytes / sizeof(Real); ++lane) opaque = sum[lane];
  });
  return 2.0 * rounds * chains * vector_bytes / sizeof(Real) / seconds;
}

template Solution plain_loop<double>(std::span<const gravity::Body>, Spelling);
template Solution plain_loop<float>(std::span<const gravity::Body>, Spelling);
template double peak_flops<double>();
template double peak_flops<float>();

}  // namespace bench
