#pragma once

#include <orrery/net/network.hpp>

#include <memory>
#include <optional>
#include <string>

#include "mpi/bootstrap_collectives.hpp"
#include "mpi/bridge_endpoint.hpp"
#include "mpi/failure_detector.hpp"
#include "mpi/rank_map.hpp"
#include "mpi/wire.hpp"
#include "rings/ring_endpoint.hpp"

namespace orrery::net::mpi {

/// One rank's part of a network. All ranks make it together and end it together, failed or not, so
/// that MPI can be used again afterwards. On a single host, MPI carries none of its messages.
class RankNetwork final : public Network {
 public:
  RankNetwork(Communicator& communicator, const RankMap& rank_map, FailureDetector& detector,
              const Options& options);
  ~RankNetwork() override;

  Endpoint& endpoint() override;
  void join() override;

 private:
  void share_segment(const MemoryOptions& memory, std::optional<std::string>& error);
  void close();

  const RankMap& rank_map_;
  FailureDetector& detector_;
  BootstrapCollectives collectives_;
  std::shared_ptr<const Segment> segment_;
  std::optional<RingEndpoint> rings_;
  std::optional<Wire> wire_;
  std::optional<BridgeEndpoint> bridge_;
  bool closing_ = false;
  std::optional<std::string> verdict_;
};

}  // namespace orrery::net::mpi
