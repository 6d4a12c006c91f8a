// The same rounds over MPI.

#include <mpi.h>

#include <array>

#include "drill.hpp"

namespace bench::transport {
namespace {

class MpiLink {
 public:
  MpiLink(int rank, const Order& order) : peer_(1 - rank), order_(order), out_(order), in_(order) {}

  void send(Word number) {
    compose(order_, number, out_.words());
    MPI_Send(out_.words().data(), size(), MPI_BYTE, peer_, 0, MPI_COMM_WORLD);
  }

  void receive(Word number) {
    MPI_Recv(in_.words().data(), size(), MPI_BYTE, peer_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check(order_, number, in_.words());
  }

 private:
  int size() const { return static_cast<int>(order_.size); }

  int peer_;
  Order order_;
  Memory out_;
  Memory in_;
};

/// Streams single words in windows, as the OSU benchmarks do.
class WindowLink : public MpiLink {
 public:
  WindowLink(int rank, const Order& order) : MpiLink(rank, order), rank_(rank), order_(order) {}

  void stream() {
    constexpr int window = 64;
    std::array<Word, window> words{};
    std::array<MPI_Request, window> requests{};
    for (Word first = 0; first < order_.count; first += window) {
      for (int i = 0; i < window; ++i) {
        if (rank_ == 0) {
          words[i] = first + i;
          MPI_Isend(&words[i], sizeof(Word), MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
          MPI_Irecv(&words[i], sizeof(Word), MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
      }
      MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
      for (int i = 0; i < window; ++i) check(order_, first + i, {&words[i], 1});
      // Without this the sender runs ahead, and the receiver drowns in unexpected messages.
      if (first / window % 4 == 3) rank_ == 0 ? receive(first) : send(first);
    }
  }

 private:
  int rank_;
  Order order_;
};

}  // namespace
}  // namespace bench::transport

int main(int argc, char** argv) {
  using namespace bench::transport;
  if (argc != 2) return 2;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  serve(argv[1], rank, [&](const Order& order) {
    if (order.pattern == Pattern::windows) {
      WindowLink link(rank, order);
      return drill(link, rank, order);
    }
    MpiLink link(rank, order);
    return drill(link, rank, order);
  });
  MPI_Finalize();
}
