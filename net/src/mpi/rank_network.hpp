#pragma once

#include <orrery/net/network.hpp>

#include <memory>
#include <optional>
#include <string>

#include "mpi/bridge_endpoint.hpp"
#include "mpi/census.hpp"
#include "mpi/council.hpp"
#include "mpi/watch.hpp"
#include "mpi/wire.hpp"
#include "rings/ring_endpoint.hpp"

namespace orrery::net::mpi {

/// One rank's part of a network. All ranks make it together and end it together, failed or not, so
/// that MPI can be used again afterwards. On a single host, MPI carries none of its messages.
class RankNetwork final : public Network {
 public:
  RankNetwork(Communicator& communicator, const Census& census, Watch& watch,
              const Options& options);
  ~RankNetwork() override;

  Endpoint& endpoint() override;
  void join() override;

 private:
  void share_segment(const MemoryOptions& memory, std::optional<std::string>& error);
  void close();

  const Census& census_;
  Watch& watch_;
  Council council_;
  std::shared_ptr<const Segment> segment_;
  std::optional<RingEndpoint> rings_;
  std::optional<Wire> wire_;
  std::optional<BridgeEndpoint> bridge_;
  bool closing_ = false;
  std::optional<std::string> verdict_;
};

}  // namespace orrery::net::mpi
