// A rod with one hot end finds its steady temperatures by Jacobi's method, written as for MPI. Each
// member holds a piece and swaps its ends with its neighbours, and all agree on when to stop.

#include <orrery/group.hpp>
#include <orrery/keyed.hpp>
#include <orrery/runtime.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>

constexpr int cells = 10;  // In each piece, between two ghosts.
constexpr orrery::Key leftwards{1};
constexpr orrery::Key rightwards{2};

struct Piece {
  std::array<double, cells + 2> u{};

  orrery::Task<double> relax(orrery::Member me) {
    const orrery::Array<Piece> rod = orrery::this_array<Piece>();
    const bool has_left = me.rank() > 0;
    const bool has_right = me.rank() + 1 < me.size();
    if (!has_left) u.front() = 100;
    for (;;) {
      if (has_left) orrery::post(rod[me.rank() - 1], leftwards, u[1]);
      if (has_right) orrery::post(rod[me.rank() + 1], rightwards, u[cells]);
      if (has_left) u.front() = co_await orrery::receive<double>(rightwards);
      if (has_right) u.back() = co_await orrery::receive<double>(leftwards);

      const auto old = u;
      double change = 0;
      for (int i = 1; i <= cells; ++i) {
        u[i] = (old[i - 1] + old[i + 1]) / 2;
        change = std::max(change, std::abs(u[i] - old[i]));
      }
      if (co_await me.all_reduce(change, orrery::maximum) < 1e-6) co_return u[1];
    }
  }
};

orrery::Task<> warm() {
  const auto pieces = co_await orrery::spawn_group<Piece>(4);
  const std::vector<double> left_ends = co_await pieces.run(&Piece::relax);
  for (const double temperature : left_ends) std::printf("%.1f degrees\n", temperature);
}

int main(int argc, char** argv) { return orrery::run(argc, argv, warm); }
