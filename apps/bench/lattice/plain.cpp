#include "plain.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "harness/report.hpp"

namespace bench::lattice {
namespace {

/// Zeros on huge pages, which start `stagger` cache lines in.
class Doubles {
 public:
  Doubles(std::size_t count, std::size_t stagger) : start_(8 * stagger) {
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t bytes = (((start_ + count) * sizeof(double) / huge_page) + 1) * huge_page;
    memory_.reset(static_cast<double*>(std::aligned_alloc(huge_page, bytes)));
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    std::fill_n(data(), count, 0.0);
  }

  double* data() const { return memory_.get() + start_; }

 private:
  struct Free {
    void operator()(double* memory) const { std::free(memory); }
  };

  std::size_t start_;
  std::unique_ptr<double, Free> memory_;
};

/// Blackman and Vigna's xoshiro256+.
struct Xoshiro {
  double uniform() {
    const std::uint64_t word = s[0] + s[3];
    const std::uint64_t shifted = s[1] << 17U;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = std::rotl(s[3], 45);
    return static_cast<double>(word >> 11U) * 0x1p-53;
  }

  std::array<std::uint64_t, 4> s{0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 1};
};

}  // namespace

Timed plain_ising(int side, int sweeps, double temperature) {
  std::vector<std::int8_t> spins(static_cast<std::size_t>(side) * side, 1);
  const std::array<double, 5> chance{1, 1, 1, std::exp(-4 / temperature),
                                     std::exp(-8 / temperature)};
  const double seconds = seconds_of([&] {
    Xoshiro random;
    for (int half = 0; half < 2 * sweeps; ++half) {
      for (int y = 0; y < side; ++y) {
        std::int8_t* const row = &spins[y * side];
        const std::int8_t* const above = &spins[(y + side - 1) % side * side];
        const std::int8_t* const below = &spins[(y + 1) % side * side];
        for (int x = (y + half) % 2; x < side; x += 2) {
          const int around =
              row[x == 0 ? side - 1 : x - 1] + row[x == side - 1 ? 0 : x + 1] + above[x] + below[x];
          if (random.uniform() < chance[(row[x] * around / 2) + 2]) {
            row[x] = static_cast<std::int8_t>(-row[x]);
          }
        }
      }
    }
  });
  return {seconds / sweeps, std::accumulate(spins.begin(), spins.end(), 0.0) / side / side};
}

Timed plain_conjugate_gradients(int side, int iterations) {
  const std::ptrdiff_t pitch = side + 8;
  const std::size_t count = pitch * (side + 2);
  const std::array<Doubles, 4> memory{{{count, 0}, {count, 17}, {count, 34}, {count, 51}}};
  double* __restrict const x = memory[0].data();
  double* __restrict const r = memory[1].data();
  double* __restrict const p = memory[2].data();
  double* __restrict const ap = memory[3].data();
  const auto for_each_cell = [=](auto visit) {
    for (std::ptrdiff_t row = pitch; row <= side * pitch; row += pitch) {
      for (std::ptrdiff_t i = row; i < row + side; ++i) visit(i);
    }
  };
  for_each_cell([&](std::ptrdiff_t i) { r[i] = p[i] = 1; });
  const double seconds = seconds_of([&] {
    double rr = 1.0 * side * side;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      double curvature = 0;
      for_each_cell([&](std::ptrdiff_t i) {
        ap[i] = (4 * p[i]) - p[i - 1] - p[i + 1] - p[i - pitch] - p[i + pitch];
        curvature += p[i] * ap[i];
      });
      const double alpha = rr / curvature;
      double next_rr = 0;
      for_each_cell([&](std::ptrdiff_t i) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
        next_rr += r[i] * r[i];
      });
      const double beta = next_rr / rr;
      rr = next_rr;
      for_each_cell([&](std::ptrdiff_t i) { p[i] = r[i] + (beta * p[i]); });
    }
  });
  return {seconds / iterations, std::accumulate(x, x + count, 0.0)};
}

// In place, so that no line is fetched only to be overwritten: two reads and a write.
double memory_bandwidth(int threads) {
  constexpr std::size_t count = std::size_t{1} << 25U;
  const Doubles sums(count, 0);
  const Doubles terms(count, 32);
  const auto add = [&](int thread) {
    for (std::size_t i = count / threads * thread; i < count / threads * (thread + 1); ++i) {
      sums.data()[i] += terms.data()[i];
    }
  };
  std::vector<double> seconds(5);
  for (double& time : seconds) {
    time = seconds_of([&] {
      std::vector<std::jthread> running(threads);
      for (int thread = 0; thread < threads; ++thread) running[thread] = std::jthread(add, thread);
    });
  }
  return 3 * sizeof(double) * count / std::ranges::min(seconds);
}

double fma_peak() {
#ifdef __AVX512F__
  using Vector [[gnu::vector_size(64)]] = double;
#else
  using Vector [[gnu::vector_size(32)]] = double;
#endif
  constexpr int rounds = 10'000'000;
  constexpr int chains = 12;
  volatile double opaque = 0.5;
  std::vector<double> seconds(5);
  for (double& time : seconds) {
    time = seconds_of([&] {
      const Vector factor = Vector{} + opaque;
      Vector values[chains];
      for (Vector& value : values) value = Vector{} + opaque;
      for (int round = 0; round < rounds; ++round) {
        for (Vector& value : values) value = (value * factor) + factor;
      }
      for (const Vector& value : values) {
        for (std::size_t lane = 0; lane < sizeof value / sizeof(double); ++lane)
          opaque = value[lane] / 2;
      }
    });
  }
  return 2.0 * rounds * chains * sizeof(Vector) / sizeof(double) / std::ranges::min(seconds);
}

}  // namespace bench::lattice
