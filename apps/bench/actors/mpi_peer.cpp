// The workloads on MPI, between two ranks. Usage: actors_peer_* updates | batches | ping-pong N
// Prints the seconds that it took, and the check.

#include <mpi.h>

#include <array>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace {

using namespace workload;

Result ping_pong(int rank, std::uint64_t messages) {
  std::uint64_t strokes = 0;
  const auto hit = [&] { MPI_Send(&strokes, 1, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD); };
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch stopwatch;
  if (rank == 0) hit();
  while (strokes + 1 < messages) {
    MPI_Recv(&strokes, 1, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (++strokes < messages) hit();
  }
  return {stopwatch.seconds(), strokes};
}

constexpr std::uint64_t half = table_size / 2;

/// Ends a run of updates, of which `table` is this rank's half.
Result conclude(const Stopwatch& stopwatch, int rank, const std::vector<std::uint64_t>& table) {
  MPI_Barrier(MPI_COMM_WORLD);
  Result result{stopwatch.seconds()};
  for (std::uint64_t i = 0; i < half; ++i) result.check += weighted((rank * half) + i, table[i]);
  MPI_Allreduce(MPI_IN_PLACE, &result.check, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return result;
}

/// MPI is given every advantage short of batching: a rank applies its own updates directly, and
/// knows beforehand how many messages each window will bring.
Result random_updates(int rank) {
  constexpr int window = 64;
  const std::uint64_t first = rank * half;
  const auto is_mine = [&](const Update& update) { return update.index - first < half; };
  std::vector<int> incoming(updates_a_node / window);
  Random theirs(1 - rank);
  for (int i = 0; i < updates_a_node; ++i) incoming[i / window] += is_mine(next_update(theirs));

  std::vector<std::uint64_t> table(half);
  std::array<Update, window> in;
  std::array<MPI_Request, window> requests{};
  Random random(rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch stopwatch;
  for (const int count : incoming) {
    for (int i = 0; i < count; ++i) {
      MPI_Irecv(&in[i], 2, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < window; ++i) {
      const Update update = next_update(random);
      if (is_mine(update)) {
        table[update.index - first] += update.value;
      } else {
        MPI_Send(&update, 2, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD);
      }
    }
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; ++i) table[in[i].index - first] += in[i].value;
  }
  return conclude(stopwatch, rank, table);
}

/// As an expert would write it: updates are sorted by rank with no branch, and swapped in batches
/// that stay below the size at which MPI would wait for the receiver.
Result batched_updates(int rank) {
  constexpr int batch = 400;
  static_assert(updates_a_node % batch == 0);
  std::vector<std::uint64_t> table(half);
  std::array<std::array<Update, batch>, 2> by_rank;
  std::array<Update, batch> in;
  const auto apply = [&](std::span<const Update> updates) {
    for (const Update& update : updates) table[update.index % half] += update.value;
  };
  Random random(rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch stopwatch;
  for (int done = 0; done < updates_a_node; done += batch) {
    std::array<int, 2> counts{};
    for (int i = 0; i < batch; ++i) {
      const Update update = next_update(random);
      const std::uint64_t owner = update.index / half;
      by_rank[owner][counts[owner]++] = update;
    }
    MPI_Request request{};
    MPI_Isend(by_rank[1 - rank].data(), 2 * counts[1 - rank], MPI_UINT64_T, 1 - rank, 0,
              MPI_COMM_WORLD, &request);
    apply(std::span(by_rank[rank]).first(counts[rank]));
    MPI_Status status{};
    MPI_Recv(in.data(), 2 * batch, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD, &status);
    int words = 0;
    MPI_Get_count(&status, MPI_UINT64_T, &words);
    apply(std::span(in).first(words / 2));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return conclude(stopwatch, rank, table);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // The first exchanges set up connections and fast paths, which is no part of the comparison.
  ping_pong(rank, 2000);
  const std::vector<std::string> words(argv, argv + argc);
  const Result result = words.at(1) == "updates" ? random_updates(rank)
                        : words[1] == "batches"  ? batched_updates(rank)
                                                 : ping_pong(rank, std::stoull(words.at(2)));
  if (rank == 0) std::cout << result.seconds << ' ' << result.check << '\n';
  MPI_Finalize();
}
