// An MPI program that knows nothing of Orrery, and checks every byte that it receives.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using Words = std::vector<int>;

int rank = 0;
int ranks = 0;
int left = 0;
int right = 0;

/// Around the limits of a slot, an injection, a whole packet and a ring, in words.
constexpr std::array counts{0, 1, 8, 9, 1024, 1025, 8192, 8193, 70'001, 400'003};

void expect(bool truth, const char* what) {
  if (truth) return;
  std::fprintf(stderr, "rank %d of %d is wrong about %s\n", rank, ranks, what);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

int length(const Words& words) { return static_cast<int>(words.size()); }

Words pattern(int count, int author, int salt = 0) {
  Words words(count);
  std::iota(words.begin(), words.end(), author * 1'000'003 + salt * 7919 + count);
  return words;
}

int count_in(const MPI_Status& status) {
  int count = 0;
  MPI_Get_count(&status, MPI_INT, &count);
  return count;
}

MPI_Request start_send(const Words& words, int destination, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(words.data(), length(words), MPI_INT, destination, tag, MPI_COMM_WORLD, &request);
  return request;
}

void wait_for(std::vector<MPI_Request> requests) {
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void point_to_point() {
  for (const int count : counts) {
    const Words out = pattern(count, rank);
    Words in(count);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), count, MPI_INT, left, 1, MPI_COMM_WORLD, &receive);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Ssend(out.data(), count, MPI_INT, right, 1, MPI_COMM_WORLD);
    wait_for({receive});
    expect(in == pattern(count, left), "an expected message");

    const MPI_Request send = start_send(out, left, 2);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(in.data(), count, MPI_INT, right, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    wait_for({send});
    expect(in == pattern(count, right), "an unexpected message");
  }
}

// Long messages lie among short ones, and there are more than a ring holds.
void wildcards() {
  constexpr int messages = 1500;
  const auto count_of = [](int number) { return number % 250 == 7 ? 20'000 : number % 40; };
  std::vector<Words> out(messages);
  std::vector<MPI_Request> sends(messages, MPI_REQUEST_NULL);
  for (int number = 0; number < messages; ++number) {
    out[number] = pattern(count_of(number), rank, number);
    sends[number] = start_send(out[number], 0, number);
  }
  std::vector<int> next(ranks);
  Words in(20'000);
  for (int i = 0; rank == 0 && i < ranks * messages; ++i) {
    MPI_Status status;
    MPI_Recv(in.data(), length(in), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    const int number = next[status.MPI_SOURCE]++;
    expect(status.MPI_TAG == number, "the order of a sender's messages");
    expect(std::ranges::equal(std::span(in).first(count_in(status)),
                              pattern(count_of(number), status.MPI_SOURCE, number)),
           "a message from any source");
  }
  wait_for(sends);
}

void probes() {
  for (const int count : {3, 50'000}) {
    const Words first = pattern(count, rank, 1);
    const Words second = pattern(count + 1, rank, 2);
    const std::vector sends{start_send(first, right, 5), start_send(second, right, 5)};
    MPI_Status status;
    MPI_Message claimed = MPI_MESSAGE_NULL;
    MPI_Mprobe(left, 5, MPI_COMM_WORLD, &claimed, &status);
    expect(count_in(status) == count, "the size of a claimed message");
    MPI_Probe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &status);
    expect(count_in(status) == count + 1 && status.MPI_SOURCE == left, "a probe behind a claim");

    Words in(count + 1);
    MPI_Recv(in.data(), count + 1, MPI_INT, left, 5, MPI_COMM_WORLD, &status);
    expect(in == pattern(count + 1, left, 2), "a probed message");
    in.pop_back();
    MPI_Mrecv(in.data(), count, MPI_INT, &claimed, &status);
    expect(in == pattern(count, left, 1), "a claimed message");
    wait_for(sends);
  }
  int answer = 1;
  MPI_Iprobe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &answer, MPI_STATUS_IGNORE);
  expect(answer == 0, "a probe for nothing");

  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Status status;
  int word = 0;
  MPI_Irecv(&word, 1, MPI_INT, left, 6, MPI_COMM_WORLD, &receive);
  MPI_Cancel(&receive);
  MPI_Wait(&receive, &status);
  MPI_Test_cancelled(&status, &answer);
  expect(answer != 0, "a cancelled receive");
}

void truncation() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (const int count : {10, 50'000}) {
    const Words out = pattern(count, rank);
    const MPI_Request send = start_send(out, right, 7);
    Words in(count, -1);
    int kind = 0;
    MPI_Error_class(
        MPI_Recv(in.data(), count / 2, MPI_INT, left, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE), &kind);
    expect(kind == MPI_ERR_TRUNCATE && in[count / 2] == -1, "a message that is too long");
    wait_for({send});
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

void collectives() {
  for (const int count : {1, 3000, 100'000}) {
    Words words = pattern(count, rank);
    MPI_Bcast(words.data(), count, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    expect(words == pattern(count, ranks - 1), "a broadcast");

    Words sum(count);
    Words out;
    Words expected;
    for (int other = 0; other < ranks; ++other) {
      std::ranges::transform(sum, pattern(count, other), sum.begin(), std::plus());
      std::ranges::copy(pattern(count, rank, other), std::back_inserter(out));
      std::ranges::copy(pattern(count, other, rank), std::back_inserter(expected));
    }
    words = pattern(count, rank);
    MPI_Allreduce(MPI_IN_PLACE, words.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(words == sum, "a reduction");
    Words in(out.size());
    MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, MPI_COMM_WORLD);
    expect(in == expected, "a complete exchange");
  }
}

void windows() {
  for (const int count : {1, 2000, 300'000}) {
    Words memory(count + 1);
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(memory.data(), static_cast<MPI_Aint>(memory.size() * sizeof(int)), sizeof(int),
                   MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    const Words out = pattern(count, rank);
    Words in(count);
    MPI_Win_fence(0, window);
    MPI_Put(out.data(), count, MPI_INT, right, 1, count, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect(std::ranges::equal(std::span(memory).subspan(1), pattern(count, left)), "a put");
    MPI_Win_fence(0, window);
    MPI_Accumulate(out.data(), count, MPI_INT, right, 1, count, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Get(in.data(), count, MPI_INT, right, 1, count, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    expect(std::ranges::equal(in, out, {}, {}, [](int word) { return 2 * word; }), "a get");

    const int one = 1;
    int ticket = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    int tickets = 1 << ticket;
    MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
    expect(tickets == (1 << ranks) - 1, "a shared counter");
    MPI_Win_free(&window);
  }
}

void threads() {
  const auto converse = [](int tag) {
    for (int round = 0; round < 30; ++round) {
      const int count = round % 10 == 0 ? 20'000 : round;
      const Words out = pattern(count, rank, tag);
      Words in(count);
      MPI_Sendrecv(out.data(), count, MPI_INT, right, tag, in.data(), count, MPI_INT, left, tag,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect(in == pattern(count, left, tag), "a thread's message");
    }
  };
  const std::jthread other(converse, 1);
  converse(2);
}

/// Prints the seconds until rank 0 has 100 kB from each of the others.
void gather_timed() {
  Words words(25'000);
  std::vector<Words> in(ranks, words);
  std::vector<MPI_Request> receives(ranks, MPI_REQUEST_NULL);
  const double start = MPI_Wtime();
  MPI_Bcast(words.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank != 0) return wait_for({start_send(words, 0, 0)});
  for (int other = 1; other < ranks; ++other) {
    MPI_Irecv(in[other].data(), length(words), MPI_INT, other, 0, MPI_COMM_WORLD, &receives[other]);
  }
  wait_for(receives);
  std::printf("%f\n", MPI_Wtime() - start);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view task = argc > 1 ? argv[1] : "";
  const int wanted = task == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  expect(provided >= wanted, "support for threads");
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;

  if (task == "threads") {
    threads();
  } else if (task == "gather") {
    gather_timed();
  } else if (task == "wait") {
    MPI_Probe(left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    for (const auto check : {point_to_point, wildcards, probes, truncation, collectives, windows}) {
      check();
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
  if (rank == 0) std::puts("all is well");
  MPI_Finalize();
}
