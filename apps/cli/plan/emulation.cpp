#include "cli/plan/emulation.hpp"

#include <orrery/graph/repertoire.hpp>
#include <orrery/group.hpp>
#include <orrery/runtime.hpp>

#include <algorithm>
#include <cstring>
#include <vector>

namespace plan {
namespace {

using orrery::graph::Collective;

/// Virtual time costs nothing. A long silence before and after keeps other traffic off the links.
constexpr std::chrono::hours silence(24);

std::byte mark(int origin, int destination) {
  return static_cast<std::byte>((origin * 31 + destination) % 251 + 1);
}

bool is_all(std::span<const std::byte> bytes, std::byte value) {
  return bytes.empty() || (bytes.front() == value &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

/// The seconds of the collective that `start` starts, if all members do so at one instant.
orrery::Task<double> time_from_silence(const std::invocable auto& start) {
  co_await orrery::sleep_for(silence - orrery::now());
  const orrery::Duration begun = orrery::now();
  co_await start();
  const orrery::Duration taken = orrery::now() - begun;
  co_await orrery::sleep_for(silence);
  co_return taken.count();
}

class Player {
 public:
  explicit Player(const Trial& trial) : trial_(trial) {}

  orrery::Task<double> play(orrery::Member me) const {
    return trial_.visit ? visit(std::move(me)) : collect(std::move(me));
  }

 private:
  orrery::Task<double> collect(orrery::Member me) const {
    const bool exchange = trial_.collective == Collective::complete_exchange;
    const auto schedule =
        orrery::graph::candidates(trial_.collective, me.mesh()).at(trial_.candidate);
    std::vector<std::byte> in;
    in.reserve(trial_.bytes * (exchange ? me.size() : 1));
    for (int destination = 0; destination < (exchange ? me.size() : 1); ++destination) {
      in.insert(in.end(), trial_.bytes, mark(me.rank(), destination));
    }
    std::vector<std::byte> out(trial_.bytes * me.size());

    const double seconds = co_await time_from_silence([&] {
      return exchange ? me.complete_exchange(in, out, schedule) : me.all_gather(in, out, schedule);
    });
    for (int origin = 0; origin < me.size(); ++origin) {
      if (!is_all(std::span(out).subspan(origin * trial_.bytes, trial_.bytes),
                  mark(origin, exchange ? me.rank() : 0))) {
        throw std::runtime_error(schedule.name() + " delivered a wrong block");
      }
    }
    co_return seconds;
  }

  orrery::Task<double> visit(orrery::Member me) const {
    const std::vector<std::byte> own(trial_.bytes, mark(me.rank(), 0));
    std::vector<std::size_t> right(me.size());
    const auto see = [&](orrery::Visitor<std::byte> visitor) {
      if (is_all(visitor.items, mark(visitor.origin, 0)))
        right[visitor.origin] += visitor.items.size();
    };
    const double seconds =
        co_await time_from_silence([&] { return me.visit(own, see, *trial_.visit); });
    if (std::ranges::count(right, trial_.bytes) != me.size()) {
      throw std::runtime_error("a visit delivered a wrong block");
    }
    co_return seconds;
  }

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
