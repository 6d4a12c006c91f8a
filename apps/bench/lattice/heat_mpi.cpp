// The heat equation as one would write it with MPI: a strip of rows for each rank, whose halos
// travel while its interior is computed. Rows are aligned and padded, and pages are huge.
//
// Takes the side and the steps. Prints the seconds, and the greatest error.

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

namespace {

constexpr double rate = 0.2;

/// Rows -1 to `rows`, and columns -1 to `side`.
class Strip {
 public:
  Strip(int side, int rows, std::size_t stagger)
      : pitch_(((side + 7) / 8 * 8) + 8), start_(pitch_ + 8 + stagger) {
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t bytes =
        (((start_ + (pitch_ * (rows + 1))) * sizeof(double) / huge_page) + 1) * huge_page;
    memory_.reset(static_cast<double*>(std::aligned_alloc(huge_page, bytes)));
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    std::fill_n(memory_.get(), bytes / sizeof(double), 0.0);
  }

  double* operator[](int row) const { return memory_.get() + start_ + (row * pitch_); }

 private:
  struct Free {
    void operator()(double* memory) const { std::free(memory); }
  };

  std::ptrdiff_t pitch_;
  std::ptrdiff_t start_;
  std::unique_ptr<double, Free> memory_;
};

void update(double* __restrict out, const double* __restrict above, const double* __restrict row,
            const double* __restrict below, int side) {
  for (int x = 0; x < side; ++x) {
    out[x] = ((1 - (4 * rate)) * row[x]) + (rate * (row[x - 1] + row[x + 1] + above[x] + below[x]));
  }
}

void step(const Strip& in, const Strip& out, int side, int rows, int up, int down) {
  std::array<MPI_Request, 4> requests{};
  MPI_Irecv(in[-1], side, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in[rows], side, MPI_DOUBLE, down, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(in[0], side, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(in[rows - 1], side, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, &requests[3]);
  for (int y = 1; y < rows - 1; ++y) update(out[y], in[y - 1], in[y], in[y + 1], side);
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  for (const int y : {0, rows - 1}) update(out[y], in[y - 1], in[y], in[y + 1], side);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int side = std::stoi(argv[1]);
  const int steps = std::stoi(argv[2]);
  const int first = side * rank / ranks;
  const int rows = (side * (rank + 1) / ranks) - first;
  const int up = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int down = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

  const double angle = std::numbers::pi / (side + 1);
  std::vector<double> wave(side);
  for (int i = 0; i < side; ++i) wave[i] = std::sin(angle * (i + 1));
  Strip now(side, rows, 0);
  Strip next(side, rows, 256);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < side; ++x) now[y][x] = wave[x] * wave[first + y];
  }

  double start = 0;
  const int warm_up = steps / 8;
  for (int done = -warm_up; done < steps; ++done) {
    if (done == 0) {
      MPI_Barrier(MPI_COMM_WORLD);
      start = MPI_Wtime();
    }
    step(now, next, side, rows, up, down);
    std::swap(now, next);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  const double amplitude =
      std::pow(1 - (8 * rate * std::pow(std::sin(angle / 2), 2)), warm_up + steps);
  double error = 0;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < side; ++x) {
      error = std::max(error, std::abs(now[y][x] - (amplitude * wave[x] * wave[first + y])));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%.9g %.9g\n", seconds, error);
  MPI_Finalize();
}
