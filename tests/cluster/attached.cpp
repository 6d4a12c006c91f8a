// An MPI program that lends its even and its odd ranks to two runtimes at once, twice: one run
// fails. It has a receive of its own open throughout, and no threads. Silence is success.

#include <orrery/actor.hpp>
#include <orrery/mpi.hpp>

#include <mpi.h>

#include <string_view>

#include "support/networks.hpp"

namespace {

using namespace orrery;
using test::expect;

struct Double {};
struct Fail {};

struct Clerk {
  int on(Double /*message*/) const { return mpi::local<int>() *= 2; }
  void on(Fail /*message*/) const { throw std::runtime_error("out of luck"); }
};

bool is_outside_any_node() {
  try {
    this_node();
  } catch (const std::logic_error&) {
    return true;
  }
  return false;
}

Task<int> double_and_add() {
  int total = 0;
  for (int node = 0; node < node_count(); ++node) {
    total += co_await spawn<Clerk>(node).ask(Double{});
  }
  co_return total;
}

Task<> fail() {
  spawn<Clerk>(node_count() - 1).send(Fail{});
  co_return;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  int received = -1;
  MPI_Request open = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &open);

  bool failed = false;
  try {
    mpi::run(half, fail);
  } catch (const JobFailed& failure) {
    failed = std::string_view(failure.what()).ends_with("out of luck");
  }
  expect(failed, "every rank hears the cause");

  int number = rank + 1;
  const std::optional<int> total = mpi::run(half, number, double_and_add);
  expect(number == 2 * (rank + 1), "each node works on its own rank's data");
  expect(total.has_value() == (rank < 2), "the first rank has the result");
  expect(is_outside_any_node(), "the rank is no node afterwards");
  MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, half);
  expect(total.value_or(number) == number, "MPI finds the same sum");

  MPI_Send(&rank, 1, MPI_INT, rank / 2, 0, half);
  MPI_Wait(&open, MPI_STATUS_IGNORE);
  expect(received == rank, "the program's receive gets the program's message");
  MPI_Comm_free(&half);
  MPI_Finalize();
}
