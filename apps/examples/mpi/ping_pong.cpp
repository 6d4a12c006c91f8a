// A plain MPI program, which knows nothing of Orrery. Two ranks pass a kilobyte to and fro.

#include <mpi.h>

#include <array>
#include <cstdio>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  constexpr int passes = 2000;
  std::array<char, 1024> ball{};
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int pass = 0; pass < passes; ++pass) {
    MPI_Bcast(ball.data(), ball.size(), MPI_CHAR, pass % 2, MPI_COMM_WORLD);
  }
  if (rank == 0) std::printf("%.1f µs a pass\n", 1e6 * (MPI_Wtime() - start) / passes);
  MPI_Finalize();
}
