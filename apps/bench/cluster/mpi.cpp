// The workloads on plain MPI, between two ranks.
// Usage: cluster_peer_* ping-pong MESSAGES BYTES | stream MESSAGES
// Prints the seconds that it took, and the check.

#include <mpi.h>

#include <array>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "../actors/workloads.hpp"

namespace {

using namespace workload;

/// The ball's first word counts the strokes.
Result ping_pong(int rank, std::uint64_t messages, int bytes) {
  std::vector<std::uint64_t> ball(bytes / sizeof(std::uint64_t));
  const auto hit = [&] { MPI_Send(ball.data(), bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD); };
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch stopwatch;
  if (rank == 0) hit();
  while (ball[0] + 1 < messages) {
    MPI_Recv(ball.data(), bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (++ball[0] < messages) hit();
  }
  return {stopwatch.seconds(), ball[0]};
}

/// Rank 0 updates a table on rank 1. As MPI's message rate is usually measured, both keep a window
/// of operations open.
Result stream(int rank, std::uint64_t messages) {
  constexpr int window = 64;
  std::vector<std::uint64_t> table(table_size);
  std::array<Update, window> updates;
  std::array<MPI_Request, window> requests{};
  Random random(0);
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch stopwatch;
  for (std::uint64_t done = 0; done < messages; done += window) {
    for (int i = 0; i < window; ++i) {
      if (rank == 0) {
        updates[i] = next_update(random);
        MPI_Isend(&updates[i], 2, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &requests[i]);
      } else {
        MPI_Irecv(&updates[i], 2, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
      }
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    if (rank == 0) continue;
    for (const Update& update : updates) table[update.index] += update.value;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  Result result{stopwatch.seconds()};
  for (std::uint64_t i = 0; i < table_size; ++i) result.check += weighted(i, table[i]);
  MPI_Bcast(&result.check, 1, MPI_UINT64_T, 1, MPI_COMM_WORLD);
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const auto run = [&](std::uint64_t messages) {
    return argc > 3 ? ping_pong(rank, messages, std::stoi(argv[3])) : stream(rank, messages);
  };
  // The first exchanges set up connections and buffers, which is no part of the comparison.
  run(64);
  const Result result = run(std::stoull(argv[2]));
  if (rank == 0) std::cout << result.seconds << ' ' << result.check << '\n';
  // Over TCP, MPICH 4.0 may hang if one rank finalises while the other is still in an earlier call.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  MPI_Finalize();
}
