#include "launch/local_network.hpp"

#include <orrery/net/detail/node_program.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "launch/cause.hpp"
#include "launch/crew.hpp"
#include "rings/ring_endpoint.hpp"

namespace orrery::net {
namespace {

using namespace std::chrono_literals;

/// How often the supervisor looks for nodes that have died without a word.
constexpr Time patrol = 100ms;
/// After a failure: how long a process has to end by itself, and how long node 0 has to notice.
constexpr Time time_to_end = 1s;
constexpr Time time_to_notice = 2s;

std::shared_ptr<const Segment> make_segment(const Options& options) {
  return std::make_shared<Segment>(
      Geometry::fit(std::max(options.nodes, 1), options.memory),
      options.transport == Transport::shm ? Sharing::processes : Sharing::threads);
}

void guarded(const Segment& segment, int node, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    segment.fail(node, cause_of_current_exception(node));
  }
}

void run_node(const std::shared_ptr<const Segment>& segment, int node, detail::Cores cores,
              const NodeMain& node_main) {
  guarded(*segment, node, [&] {
    RingEndpoint endpoint(segment, node, cores);
    node_main(endpoint);
    endpoint.close();
  });
}

/// The nodes of one segment, and a thread that sees to it that a failure ends them all.
class LocalNetwork final : public Network {
 public:
  LocalNetwork(const Options& options, NodeMain node_main, std::vector<std::string> command = {})
      : node_main_(std::move(node_main)),
        on_unnoticed_failure_(options.on_unnoticed_failure),
        segment_(make_segment(options)),
        endpoint_(segment_, 0, cores_),
        crew_(options.transport == Transport::shm ? make_process_crew(*segment_, std::move(command))
                                                  : make_thread_crew(*segment_)) {
    try {
      for (int node = 1; node < endpoint_.node_count(); ++node) {
        crew_->start(node,
                     [this](int started) { run_node(segment_, started, cores_, node_main_); });
      }
      if (endpoint_.node_count() > 1) supervisor_ = std::thread([this] { supervise(); });
    } catch (const std::exception& error) {
      const std::string cause =
          fmt::format("cannot start {} nodes: {}", endpoint_.node_count(), error.what());
      segment_->fail(0, cause);
      crew_->kill();
      crew_->join();
      throw std::runtime_error(cause);
    }
  }

  ~LocalNetwork() override {
    if (ending_) return;
    segment_->fail(0, "node 0 left the network without joining it");
    end();
  }

  Endpoint& endpoint() override { return endpoint_; }

  void join() override {
    if (!ending_) {
      guarded(*segment_, 0, [&] { endpoint_.close(); });
      end();
    }
    if (const auto cause = segment_->failure()) throw JobFailed(*cause);
  }

 private:
  void end() {
    ending_ = true;
    segment_->announce_change();
    if (supervisor_.joinable()) supervisor_.join();
    crew_->join();
  }

  bool others_have_ended() const {
    for (int node = 1; node < endpoint_.node_count(); ++node) {
      if (!segment_->node(node).ended) return false;
    }
    return true;
  }

  void supervise() {
    std::optional<HostClock::time_point> failed_at;
    for (;;) {
      const std::uint32_t seen = segment_->changes().load();
      crew_->find_dead();
      if (ending_ && others_have_ended()) return;

      const HostClock::time_point now = HostClock::now();
      if (!failed_at && segment_->failure()) failed_at = now;
      if (failed_at && now - *failed_at >= time_to_end) crew_->kill();
      if (failed_at && now - *failed_at >= time_to_notice && on_unnoticed_failure_ &&
          !(endpoint_.has_noticed_failure() && others_have_ended())) {
        std::exchange(on_unnoticed_failure_, nullptr)(segment_->failure().value());
      }
      futex_wait(segment_->changes(), seen, now + patrol);
    }
  }

  NodeMain node_main_;
  std::function<void(const std::string&)> on_unnoticed_failure_;
  std::shared_ptr<const Segment> segment_;
  detail::Cores cores_ = detail::Cores::of_this_process();
  RingEndpoint endpoint_;
  std::unique_ptr<Crew> crew_;
  std::atomic<bool> ending_ = false;
  std::thread supervisor_;
};

}  // namespace

std::unique_ptr<Network> start_local_network(const Options& options, const NodeMain& node_main) {
  return std::make_unique<LocalNetwork>(options, node_main);
}

std::unique_ptr<Network> detail::start_node_programs(const Options& options,
                                                     std::vector<std::string> command) {
  return std::make_unique<LocalNetwork>(options, nullptr, std::move(command));
}

void detail::run_node_program(std::span<const std::string> words, const NodeMain& node_main) {
  const Assignment own = accept_assignment(words);
  const auto segment = std::make_shared<const Segment>(own.segment);
  run_node(segment, own.node, detail::Cores::of_this_process(), node_main);
  mark_ended(*segment, own.node);
}

}  // namespace orrery::net
