#include "cli/plan/emulation.hpp"

#include <orrery/graph/repertoire.hpp>
#include <orrery/orrery.hpp>

#include <algorithm>
#include <vector>

namespace plan {
namespace {

using orrery::graph::Collective;

/// Virtual time costs nothing. A long silence before and after keeps other traffic off the links.
constexpr std::chrono::hours silence(24);

std::byte mark(int origin, int destination) {
  return static_cast<std::byte>((origin * 31 + destination) % 251 + 1);
}

class Player {
 public:
  explicit Player(const Trial& trial) : trial_(trial) {}

  orrery::Task<double> play(orrery::Member me) const {
    const bool exchange = trial_.collective == Collective::complete_exchange;
    const auto schedule =
        orrery::graph::candidates(trial_.collective, me.mesh()).at(trial_.candidate);
    std::vector<std::byte> in;
    in.reserve(trial_.bytes * (exchange ? me.size() : 1));
    for (int destination = 0; destination < (exchange ? me.size() : 1); ++destination) {
      in.insert(in.end(), trial_.bytes, mark(me.rank(), destination));
    }
    std::vector<std::byte> out(trial_.bytes * me.size());

    co_await orrery::sleep_for(silence - orrery::now());
    const orrery::Duration start = orrery::now();
    orrery::Task<> collective =
        exchange ? me.complete_exchange(in, out, schedule) : me.all_gather(in, out, schedule);
    co_await collective;
    const orrery::Duration taken = orrery::now() - start;
    co_await orrery::sleep_for(silence);

    for (int origin = 0; origin < me.size(); ++origin) {
      const auto block = std::span(out).subspan(origin * trial_.bytes, trial_.bytes);
      if (std::ranges::count(block, mark(origin, exchange ? me.rank() : 0)) != std::ssize(block)) {
        throw std::runtime_error(schedule.name() + " delivered a wrong block");
      }
    }
    co_return taken.count();
  }

 private:
  const Trial& trial_;
};

orrery::Task<double> hold(Trial trial) {
  const auto group = co_await orrery::spawn_group<Player>(trial.mesh, trial);
  const std::vector<double> seconds = co_await group.run(&Player::play);
  co_return std::ranges::max(seconds);
}

}  // namespace

double emulate(orrery::Options options, const Trial& trial) {
  options.transport = orrery::Transport::emulated_switch;
  return orrery::Runtime(std::move(options)).run([&] { return hold(trial); });
}

}  // namespace plan
