// Prints the seconds that one call takes, for each case that the arguments name.

#include <mpi.h>

#include <cstdio>
#include <string>

#include "workload.hpp"

namespace bench::collectives {
namespace {

void call(Kind kind, Workload& work) {
  const double* in = work.in().data();
  double* out = work.out().data();
  if (kind == Kind::alltoall) {
    MPI_Alltoall(in, work.words(), MPI_DOUBLE, out, work.words(), MPI_DOUBLE, MPI_COMM_WORLD);
  } else if (kind == Kind::allgather) {
    MPI_Allgather(in, work.words(), MPI_DOUBLE, out, work.words(), MPI_DOUBLE, MPI_COMM_WORLD);
  } else {
    MPI_Allreduce(in, out, work.words(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
}

double time_case(Case what, int rank, int ranks) {
  Workload work(what, rank, ranks);
  for (int count = 1;; count *= 2) {
    const double start = MPI_Wtime();
    for (int i = 0; i < count; ++i) {
      work.prepare();
      call(what.kind, work);
      work.check_first_words();
    }
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (count < least_calls || seconds < least_seconds) continue;
    work.check_all();
    return seconds / count;
  }
}

}  // namespace
}  // namespace bench::collectives

int main(int argc, char** argv) {
  using namespace bench::collectives;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 1; i < argc; ++i) {
    const double seconds = time_case(case_at(std::stoi(argv[i])), rank, ranks);
    if (rank == 0) std::printf("%.6e\n", seconds);
  }
  MPI_Finalize();
}
