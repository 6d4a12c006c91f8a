// Orrery as phases of an MPI program, on three ranks.

#include <orrery/actor.hpp>
#include <orrery/mpi.hpp>

#include <mpi.h>

#include "expect.hpp"

namespace {

struct Share {
  int number = 0;
};

struct Multiplier {
  int on(int factor) const { return orrery::mpi::local<Share>().number *= factor; }
};

orrery::Task<int> multiply_all() {
  int total = 0;
  for (int node = 0; node < orrery::node_count(); ++node) {
    total += co_await orrery::spawn<Multiplier>(node).ask(10);
  }
  co_return total;
}

orrery::Task<> look_around() {
  expect(orrery::node_count() == 3 && orrery::arguments().size() == 1);
  expect(throws<std::logic_error>([] { return orrery::mpi::local<Share>(); }));
  co_return;
}

}  // namespace

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  Share share{rank + 1};
  const std::optional<int> total = orrery::mpi::run(MPI_COMM_WORLD, share, multiply_all);
  expect(rank == 0 ? total == 60 : !total);
  orrery::mpi::run(MPI_COMM_WORLD, look_around, {.arguments = {"word"}});

  MPI_Allreduce(MPI_IN_PLACE, &share.number, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(share.number == 60);
  MPI_Finalize();
}
