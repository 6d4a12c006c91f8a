// An MPI program whose ranks each hold some edges of a graph. It hands one irregular phase, finding
// the vertices' degrees, to actors, and then carries on with MPI.

#include <orrery/mpi.hpp>
#include <orrery/orrery.hpp>

#include <mpi.h>

#include <iostream>
#include <vector>

constexpr int vertices = 1000;

struct Edge {
  int from;
  int to;
};

/// What one rank holds.
struct Share {
  std::vector<Edge> edges;
  std::vector<int> hubs;  // Filled in by the actors.
};

struct Touch {};

struct Vertex {
  void on(Touch /*touch*/) {
    if (++degree == 25) orrery::mpi::local<Share>().hubs.push_back(number);
  }
  int ends() const { return degree; }

  int number = static_cast<int>(orrery::this_index());
  int degree = 0;
};

struct EdgeReader {
  void on(orrery::Array<Vertex> graph) const {
    for (const Edge& edge : orrery::mpi::local<Share>().edges) {
      graph[edge.from].send(Touch{});
      graph[edge.to].send(Touch{});
    }
  }
};

orrery::Task<int> find_hubs() {
  const auto graph = co_await orrery::spawn_array<Vertex>(vertices);
  for (int node = 0; node < orrery::node_count(); ++node) {
    orrery::spawn<EdgeReader>(node).send(graph);
  }
  co_await orrery::quiescence();
  co_return co_await graph.reduce(&Vertex::ends, orrery::sum);
}

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // Each number is joined to its multiples.
  Share share;
  for (int from = 1 + rank; from < vertices; from += ranks) {
    for (int to = 2 * from; to < vertices; to += from) share.edges.push_back({from, to});
  }

  const std::optional<int> ends = orrery::mpi::run(MPI_COMM_WORLD, share, find_hubs);

  int hubs = static_cast<int>(share.hubs.size());
  MPI_Allreduce(MPI_IN_PLACE, &hubs, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (ends) std::cout << *ends / 2 << " edges, and " << hubs << " vertices with 25 or more\n";
  MPI_Finalize();
}
