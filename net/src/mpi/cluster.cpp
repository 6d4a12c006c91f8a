#include <orrery/net/detail/caught_text.hpp>
#include <orrery/net/detail/cluster.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "host/peer_access.hpp"
#include "mpi/bootstrap_collectives.hpp"
#include "mpi/failure_detector.hpp"
#include "mpi/launcher.hpp"
#include "mpi/library.hpp"
#include "mpi/rank_map.hpp"
#include "mpi/rank_network.hpp"

namespace orrery::net::detail {
namespace {

using namespace mpi;

/// For the steps before there is a failure detector to attend to.
BootstrapCollectives first_steps(Communicator& communicator) {
  return {communicator, [] { return false; }};
}

RankMap map_ranks(Communicator& communicator) {
  const Identity own = Identity::of_this_process(communicator.allows_threads());
  return {first_steps(communicator).all_gather(own), communicator.rank()};
}

/// Quoted, so that equal texts mean equal words.
std::string own_arguments() {
  std::ifstream words("/proc/self/cmdline");
  std::ostringstream text;
  std::string word;
  std::getline(words, word, '\0');
  while (std::getline(words, word, '\0')) text << ' ' << std::quoted(word);
  return text.view().empty() ? " no arguments" : text.str();
}

/// Only rank 0's count, so another rank's would be dropped in silence.
void require_same_arguments(Communicator& communicator) {
  const BootstrapCollectives collectives = first_steps(communicator);
  const std::string own = own_arguments();
  const std::string first = collectives.broadcast(0, own).value_or("");
  std::optional<std::string> complaint;
  if (own != first) {
    complaint = fmt::format(
        "rank 0 was given{}, but rank {} was given{}; the ranks of a job run one program together, "
        "so give all the same arguments, or start separate jobs",
        first, communicator.rank(), own);
  }
  if (const auto cause = collectives.first_of(complaint)) throw std::invalid_argument(*cause);
}

/// An MPI that cannot talk to the launcher makes each process a world of its own.
void require_whole_job(const Launch& launch, const Library& library, int seen) {
  if (seen >= launch.ranks.value_or(launch.rank + 1)) return;
  const std::string cause = fmt::format(
      "{} processes were started, but the {} that Orrery was built with, {}, sees only {}. Use "
      "that "
      "MPI's own mpirun, or give srun --mpi=pmix for Open MPI and --mpi=pmi2 for MPICH; or to use "
      "the launcher's MPI, {}",
      launch.ranks ? std::to_string(*launch.ranks) : "several", library.name(), library.path(),
      seen, how_to_build);
  // Rank 0 cannot tell, so the first rank that can ends the job.
  if (!launch.ranks && launch.rank == seen) {
    fmt::print(stderr, "orrery: {}\n", cause);
    std::_Exit(2);
  }
  throw std::invalid_argument(cause);
}

class MpiCluster final : public Cluster {
 public:
  MpiCluster(std::unique_ptr<Communicator> communicator, RankMap rank_map)
      : communicator_(std::move(communicator)),
        rank_map_(std::move(rank_map)),
        detector_(*communicator_, rank_map_),
        collectives_(*communicator_, [this] {
          detector_.converse_if_due();
          return false;
        }) {}

  ~MpiCluster() override {
    if (rank() == 0) {
      collectives_.broadcast(0, std::nullopt);
    } else if (await_plan()) {
      detector_.abandon(fmt::format("rank 0 has started a network, but rank {} has ended", rank()));
    }
    collectives_.barrier();
    collectives_.await([&] { return detector_.retire(); });
    const BootstrapCollectives listening(*communicator_,
                                         [this] { return detector_.is_receiving(); });
    listening.barrier();
    listening.await([&] { return !detector_.is_receiving(); });
  }

  int rank() const override { return rank_map_.rank(); }
  bool is_connected() { return detector_.has_network(); }

  /// The detector ends this process too, once rank 0 has had time to print what this node has done.
  [[noreturn]] void end_job(const char* deed) {
    detector_.abandon(fmt::format("node {} {}", rank(), deed));
    for (;;) pause();
  }

  void announce(const Plan& plan) override {
    if (is_connected()) {
      throw std::logic_error("the ranks of an MPI job run one network at a time");
    }
    collectives_.broadcast(0, std::string(reinterpret_cast<const char*>(plan.data()), plan.size()));
  }

  std::optional<Plan> await_plan() override {
    const auto text = dismissed_ ? std::nullopt : collectives_.broadcast(0, std::nullopt);
    dismissed_ = !text;
    if (dismissed_) return std::nullopt;
    const auto bytes = std::as_bytes(std::span(*text));
    return Plan(bytes.begin(), bytes.end());
  }

  std::unique_ptr<Network> connect(const Options& options) override {
    return std::make_unique<RankNetwork>(*communicator_, rank_map_, detector_, options);
  }

 private:
  std::unique_ptr<Communicator> communicator_;
  RankMap rank_map_;
  FailureDetector detector_;
  BootstrapCollectives collectives_;
  bool dismissed_ = false;
};

/// MPI from its start to its end.
class World {
 public:
  explicit World(const Launch& launch) : library_(library_for(launch.family)) {
    allow_peer_access();
    library_.start();
    try {
      std::unique_ptr<Communicator> communicator = library_.duplicate(std::nullopt);
      require_whole_job(launch, library_, communicator->size());
      RankMap rank_map = map_ranks(*communicator);
      require_same_arguments(*communicator);
      cluster_ = std::make_unique<MpiCluster>(std::move(communicator), std::move(rank_map));
    } catch (...) {
      library_.finish();
      throw;
    }
    if (cluster_->rank() != 0) FailureDetector::defer_signals();
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  ~World() {
    // A node has called `exit`. The other ranks are at work, and will find this one lost.
    if (cluster_->is_connected()) {
      if (cluster_->rank() != 0) cluster_->end_job("called exit");
      [[maybe_unused]] const Cluster* const left_running = cluster_.release();
      return;
    }
    cluster_.reset();
    library_.finish();
  }

  Cluster& cluster() const { return *cluster_; }

 private:
  Library& library_;
  std::unique_ptr<MpiCluster> cluster_;
};

}  // namespace

Cluster& Cluster::world() {
  static const World world(read_launch());
  return world.cluster();
}

std::unique_ptr<Cluster> Cluster::attach(int communicator) {
  std::unique_ptr<Communicator> copy = linked_library().duplicate(communicator);
  RankMap rank_map = map_ranks(*copy);
  return std::make_unique<MpiCluster>(std::move(copy), std::move(rank_map));
}

void stand_by(const std::function<void(Cluster&, const Cluster::Plan&)>& serve, std::size_t most) {
  const int rank = read_launch().rank;
  if (rank == 0) {
    Cluster::world();
    return;
  }
  // An error that all ranks share is rank 0's to print, and its exit status is the job's.
  const auto succeeds = [rank](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::invalid_argument&) {
      return false;
    } catch (const JobFailed&) {
      return false;
    } catch (...) {
      fmt::print(stderr, "orrery: rank {}: {}\n", rank, caught_text());
      std::_Exit(1);
    }
    return true;
  };
  if (succeeds(Cluster::world)) {
    for (std::optional<Cluster::Plan> plan; most > 0 && (plan = Cluster::world().await_plan());
         --most) {
      succeeds([&] { serve(Cluster::world(), *plan); });
    }
  }
  std::exit(0);
}

}  // namespace orrery::net::detail
