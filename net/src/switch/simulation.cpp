#include "switch/simulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace orrery::net::emulation {
namespace {

double in_seconds(Time time) { return std::chrono::duration<double>(time).count(); }

std::string flags_for(const Options& options, int nodes) {
  // A description that parses needs no quotes in a shell, once its blanks are gone.
  std::string fabric = options.fabric;
  std::erase_if(fabric, [](char letter) { return letter == ' ' || letter == '\t'; });
  std::string flags = fmt::format("--transport switch --nodes {} --fabric {}", nodes,
                                  fabric.empty() ? "crossbar" : fabric);
  if (options.shuffle) flags += fmt::format(" --shuffle {}", *options.shuffle);
  if (!options.other_repeat_flags.empty()) flags += ' ' + options.other_repeat_flags;
  return flags;
}

}  // namespace

Simulation::Simulation(const Options& options, NodeMain node_main)
    : fabric_(graph::parse_fabric(options.fabric, options.nodes)),
      repeat_flags_(flags_for(options, fabric_.topology.node_count())),
      node_main_(std::move(node_main)),
      traffic_(fabric_, options.shuffle, agenda_, *this) {
  for (const graph::NodeKill& kill : fabric_.kills) {
    agenda_.schedule(kills_.emplace_back(), kill.time, [this, &kill] {
      if (nodes_[kill.node].is_finished()) return;
      record_failure(fmt::format("node {} was killed at {:.9f} s of virtual time", kill.node,
                                 in_seconds(kill.time)));
    });
  }
  const int count = fabric_.topology.node_count();
  for (int node = 0; node < count; ++node) {
    nodes_.emplace_back(*this, node, count);
    if (node > 0) nodes_.back().start(node_main_);
  }
}

Simulation::~Simulation() {
  record_failure("node 0 left the network without joining it");
  unwind_nodes();
  // A thread whose wake has been seen may not yet have left `wake`.
  const std::scoped_lock lock(wake_mutex_);
}

void Simulation::join() {
  try {
    throw_if_failed();
    if (!nodes_.front().is_finished()) nodes_.front().finish();
    while (finished_nodes_ < std::ssize(nodes_) || !traffic_.is_idle()) {
      step();
      throw_if_failed();
    }
  } catch (const JobFailed&) {
    unwind_nodes();
    throw;
  }
}

std::optional<SwitchReport> Simulation::report() const {
  Time latest = agenda_.now();
  for (const Node& node : nodes_) latest = std::max(latest, node.now());
  SwitchReport report{.topology = fabric_.topology,
                      .repeat_flags = repeat_flags_,
                      .virtual_seconds = in_seconds(latest)};
  traffic_.complete(report);
  return report;
}

void Simulation::discard(Message& message) {
  message.bytes.reset();
  messages_.give_back(message);
}

void Simulation::step() {
  if (has_woken_.load(std::memory_order_relaxed)) notice_wakes();

  // Termination waves take no time, so they would go round for ever while anything else is under
  // way. They cannot succeed then in any case, and are held until it is over.
  if (!out_of_band_.empty() && ready_nodes_ == 0 && traffic_.is_idle()) {
    out_of_band_.clear_and_dispose([this](Message* message) { deliver(*message); });
  } else if (!agenda_.run_next()) {
    await_wake_or_fail();
  }
}

void Simulation::wake(Node& node, std::atomic<bool>& is_woken) {
  const std::scoped_lock lock(wake_mutex_);
  // Releases what this thread wrote before to the node's `wait`.
  if (is_woken.exchange(true, std::memory_order_release)) return;
  woken_.push_back(&node);
  has_woken_.store(true, std::memory_order_relaxed);
  wake_called_.notify_one();
}

void Simulation::notice_wakes() {
  const std::scoped_lock lock(wake_mutex_);
  for (Node* node : woken_) node->notice_wake();
  woken_.clear();
  has_woken_.store(false, std::memory_order_relaxed);
}

void Simulation::await_wake_or_fail() {
  std::unique_lock lock(wake_mutex_);
  if (!woken_.empty() || std::ranges::any_of(nodes_, &Node::expects_wake)) {
    wake_called_.wait(lock, [this] { return !woken_.empty(); });
    return;
  }
  constexpr std::size_t listed = 8;
  std::vector<int> waiting;
  for (const Node& node : nodes_) {
    if (node.is_waiting()) waiting.push_back(node.node());
  }
  record_failure(fmt::format(
      "the job is stuck at {:.9f} s of virtual time: nothing is in flight, and these nodes wait "
      "for a message: {}{}",
      in_seconds(agenda_.now()),
      fmt::join(std::span(waiting).first(std::min(listed, waiting.size())), ", "),
      waiting.size() > listed ? fmt::format(" and {} more", waiting.size() - listed) : ""));
}

const std::string& Simulation::record_failure(const std::string& cause) {
  if (!has_failed()) failure_ = fmt::format("{}\nTo repeat this run: {}", cause, repeat_flags_);
  return *failure_;
}

void Simulation::unwind_nodes() {
  for (Node& node : nodes_) node.unwind();
}

}  // namespace orrery::net::emulation
