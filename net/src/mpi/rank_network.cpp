#include "mpi/rank_network.hpp"

#include <orrery/net/detail/cluster.hpp>

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <stdexcept>

#include "launch/cause.hpp"

namespace orrery::net::mpi {

RankNetwork::RankNetwork(Communicator& communicator, const RankMap& rank_map,
                         FailureDetector& detector, const Options& options)
    : rank_map_(rank_map), detector_(detector), collectives_(communicator, [this] {
        detector_.converse_if_due();
        return closing_ && bridge_ && wire_->drain();
      }) {
  if (options.nodes != 0 && options.nodes != rank_map.size()) {
    throw std::invalid_argument(
        fmt::format("{} nodes were asked for, but on the mpi transport a node is a rank, and this "
                    "job has {}; leave --nodes out, and give the count to the launcher, as in "
                    "mpirun -n {}",
                    options.nodes, rank_map.size(), options.nodes));
  }
  std::optional<std::string> error;
  share_segment(options.memory, error);
  detector_.begin(segment_, options);
  if (const std::optional<std::string> first = collectives_.first_of(error)) {
    detector_.end();
    throw JobFailed(*first);
  }
  wire_.emplace(communicator, Pool::open(segment_));
  if (rank_map.leaders().size() > 1) bridge_.emplace(rank_map, *rings_, *wire_, detector_);
}

// An error does not leave this function, since the other ranks wait for this one.
void RankNetwork::share_segment(const MemoryOptions& memory, std::optional<std::string>& error) {
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      error = cause_of_current_exception(rank_map_.rank());
    }
  };
  const int place = rank_map_.place_of(rank_map_.rank());
  std::array<char, 64> name{};
  if (place == 0) {
    attempt([&] {
      const int nodes = static_cast<int>(rank_map_.neighbours().size());
      segment_ = std::make_shared<Segment>(Geometry::fit(nodes, memory), Sharing::processes);
      segment_->name().copy(name.data(), name.size() - 1);
    });
  }
  name = collectives_.all_gather(name)[rank_map_.leader()];
  if (name.front() == '\0') return;
  attempt([&] {
    if (!segment_) segment_ = std::make_shared<Segment>(std::string(name.data()));
    // With several hosts it is the bridge that spins.
    rings_.emplace(segment_, place,
                   rank_map_.leaders().size() == 1 ? rank_map_.cores() : detail::Cores());
  });
}

RankNetwork::~RankNetwork() {
  if (closing_) return;
  segment_->fail(rings_->node(),
                 fmt::format("node {} left the network without joining it", rank_map_.rank()));
  close();
}

Endpoint& RankNetwork::endpoint() {
  if (bridge_) return *bridge_;
  return *rings_;
}

void RankNetwork::join() {
  if (!closing_) close();
  if (verdict_) throw JobFailed(*verdict_);
}

void RankNetwork::close() {
  closing_ = true;
  detector_.converse();
  wire_->flush();
  try {
    rings_->close();
  } catch (...) {
    segment_->fail(rings_->node(), cause_of_current_exception(rank_map_.rank()));
  }
  wire_->close(segment_->failure().has_value());
  collectives_.await([&] { return wire_->all_has_gone(); });
  verdict_ = collectives_.first_of(segment_->failure());
  collectives_.await([&] { return !wire_->is_receiving(); });
  detector_.end();
}

}  // namespace orrery::net::mpi
