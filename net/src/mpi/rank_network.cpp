#include "mpi/rank_network.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "launch/cause.hpp"

namespace orrery::net::mpi {

RankNetwork::RankNetwork(Communicator& communicator, const Census& census, Watch& watch,
                         const Options& options)
    : census_(census), watch_(watch), council_(communicator, [this] {
        watch_.converse_if_due();
        return closing_ && bridge_ && wire_->drain();
      }) {
  if (options.nodes != 0 && options.nodes != census.size()) {
    throw std::invalid_argument(
        fmt::format("{} nodes were asked for, but on the mpi transport a node is a rank, and this "
                    "job has {}; leave --nodes out, and give the count to the launcher, as in "
                    "mpirun -n {}",
                    options.nodes, census.size(), options.nodes));
  }
  std::optional<std::string> error;
  share_segment(options.memory, error);
  watch_.begin(segment_, options);
  if (const std::optional<std::string> first = council_.first_of(error)) {
    watch_.end();
    throw JobFailed(*first);
  }
  wire_.emplace(communicator, Pool::open(segment_));
  if (census.leaders().size() > 1) bridge_.emplace(census, *rings_, *wire_, watch_);
}

// An error does not leave this function, since the other ranks wait for this one.
void RankNetwork::share_segment(const MemoryOptions& memory, std::optional<std::string>& error) {
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      error = cause_of_current_exception(census_.rank());
    }
  };
  const int place = census_.place_of(census_.rank());
  std::array<char, 64> name{};
  if (place == 0) {
    attempt([&] {
      const int nodes = static_cast<int>(census_.neighbours().size());
      segment_ = std::make_shared<Segment>(Geometry::fit(nodes, memory), Sharing::processes);
      segment_->name().copy(name.data(), name.size() - 1);
    });
  }
  name = council_.all_gather(name)[census_.leader()];
  if (name.front() == '\0') return;
  attempt([&] {
    if (!segment_) segment_ = std::make_shared<Segment>(std::string(name.data()));
    rings_.emplace(segment_, place, census_.leaders().size() == 1 && census_.may_spin());
  });
}

RankNetwork::~RankNetwork() {
  if (closing_) return;
  segment_->fail(rings_->node(),
                 fmt::format("node {} left the network without joining it", census_.rank()));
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
  watch_.converse();
  wire_->flush();
  try {
    rings_->close();
  } catch (...) {
    segment_->fail(rings_->node(), cause_of_current_exception(census_.rank()));
  }
  wire_->close(segment_->failure().has_value());
  council_.await([&] { return wire_->all_has_gone(); });
  verdict_ = council_.first_of(segment_->failure());
  council_.await([&] { return !wire_->is_receiving(); });
  watch_.end();
}

}  // namespace orrery::net::mpi
