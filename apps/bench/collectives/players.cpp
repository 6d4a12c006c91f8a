#include "players.hpp"

#include <orrery/group.hpp>
#include <orrery/runtime.hpp>

#include <algorithm>
#include <numeric>

#include "transport/drill.hpp"
#include "workload.hpp"

namespace bench::collectives {
namespace {

using orrery::Member;
using orrery::Task;

/// Keeps a member on one core while it lasts, wherever the MPI launchers would do so.
class Binding {
 public:
  explicit Binding(const Member& me) {
    sched_getaffinity(0, sizeof before_, &before_);
    if (me.size() <= CPU_COUNT(&before_)) transport::bind_to_core(me.rank());
  }
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

/// Repeats `work` as the peer does. `work.call(me)` is one repetition, and `work.check()` follows.
Task<double> time_repeated(Member me, auto& work) {
  for (int count = 1;; count *= 2) {
    const orrery::Duration start = orrery::now();
    for (int i = 0; i < count; ++i) {
      co_await work.call(me);
      work.check();
    }
    const double seconds = co_await me.all_reduce((orrery::now() - start).count(), orrery::maximum);
    if (count >= least_calls && seconds >= least_seconds) co_return seconds / count;
  }
}

struct CaseWork {
  Task<> call(const Member& me) {
    load.prepare();
    if (kind == Kind::alltoall) return me.complete_exchange(load.in(), load.out());
    if (kind == Kind::allgather) return me.all_gather(load.in(), load.out());
    return me.all_reduce(load.in(), load.out(), orrery::sum);
  }
  void check() const { load.check_first_words(); }

  Kind kind;
  Workload load;
};

/// Every element adds up what it is shown. The numbers are small enough for that to be exact.
class BroadcastWork {
 public:
  BroadcastWork(Broadcast way, std::size_t length) : way_(way), own_(length), sums_(length) {
    for (std::size_t i = 0; i < length; ++i) own_[i] = static_cast<float>(i % 2);
  }

  Task<> call(const Member& me) {
    ones_ = 0;
    if (way_ == Broadcast::physical) {
      return me.visit(own_, [this](orrery::Visitor<float> visitor) {
        ones_ += std::ranges::count(visitor.items, 1.0F);
      });
    }
    if (way_ == Broadcast::indexed) {
      sums_ = own_;
      return me.virtual_broadcast(
          own_, [sums = sums_.data()](std::size_t i, float other) { sums[i] += other; });
    }
    std::ranges::fill(sums_, 0);
    return me.visit(own_, [this](orrery::Visitor<float> visitor) { shift_past(visitor.items); });
  }

  void check() const {
    const auto length = std::ssize(own_);
    const auto right =
        way_ == Broadcast::physical ? ones_ : std::ranges::count(sums_, static_cast<float>(length));
    if (right != length) throw std::runtime_error("a broadcast's result is wrong");
  }

 private:
  void shift_past(std::span<const float> visitors) {
    moving_.assign(visitors.begin(), visitors.end());
    for (std::size_t shift = 0; shift < moving_.size(); ++shift) {
      std::ranges::transform(sums_, moving_, sums_.begin(), std::plus<>());
      const float first = moving_.front();
      *std::ranges::copy(std::span(moving_).subspan(1), moving_.begin()).out = first;
    }
  }

  Broadcast way_;
  std::vector<float> own_;
  std::vector<float> sums_;
  std::vector<float> moving_;
  std::ptrdiff_t ones_ = 0;
};

struct Player {
  Task<std::vector<double>> play_cases(Member me, std::vector<int> cases) const {
    const Binding binding(me);
    std::vector<double> seconds;
    for (const int number : cases) {
      CaseWork work{case_at(number).kind, Workload(case_at(number), me.rank(), me.size())};
      seconds.push_back(co_await time_repeated(me, work));
      work.load.check_all();
    }
    co_return seconds;
  }

  Task<double> play_broadcast(Member me, Broadcast way, std::size_t length) const {
    const Binding binding(me);
    BroadcastWork work(way, length);
    co_return co_await time_repeated(me, work);
  }
};

/// The first member's result.
auto play_on(int nodes, auto function, const auto&... arguments) {
  orrery::Runtime runtime({.nodes = nodes, .transport = orrery::Transport::shm});
  const auto group = runtime.run([&] { return orrery::spawn_group<Player>(nodes); });
  return runtime.run([&] { return group.run(function, arguments...); }).front();
}

}  // namespace

std::vector<double> time_cases(int nodes, const std::vector<int>& cases) {
  return play_on(nodes, &Player::play_cases, cases);
}

double time_broadcast(Broadcast way, std::size_t length) {
  return play_on(2, &Player::play_broadcast, way, length);
}

}  // namespace bench::collectives
