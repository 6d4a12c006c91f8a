// Makino and Aarseth's predictor and corrector, with one step for all bodies or one for each.

#include <algorithm>
#include <bit>
#include <cmath>

#include <orrery/node.hpp>

#include "collectives.hpp"
#include "stepper.hpp"
#include "steppers/kernels.hpp"

namespace orrery::gravity {
namespace {

class Hermite : public Stepper {
 public:
  Hermite(const Gravity& gravity, Deal& deal)
      : Stepper(gravity, deal),
        bodies_(std::move(deal.bodies)),
        pulls_(bodies_.size()),
        residues_(bodies_.size()) {}

  Task<> start(const Member& me) override { return gravity_.pulls(me, bodies_, pulls_); }
  void inspect_finiteness(Clock now) override { check.inspect_finiteness(bodies_, pulls_, now); }
  std::vector<Body> bodies() const override { return bodies_; }

  void save(Saved& saved, std::vector<double>& /*numbers*/) const override {
    saved.bodies = bodies_;
    saved.pulls = pulls_;
    saved.residues = residues_;
  }

  void restore(Saved saved, std::span<const double> /*numbers*/) override {
    bodies_ = std::move(saved.bodies);
    pulls_ = std::move(saved.pulls);
    residues_ = std::move(saved.residues);
  }

 protected:
  double step_for(const Pull<double>& pull) const {
    return model_.accuracy * gravity_.time_scale(pull.urgency);
  }

  Wish shortest_step() const {
    const auto most = std::ranges::max_element(pulls_, {}, &Pull<double>::urgency);
    if (most == pulls_.end()) return {};
    return {step_for(*most), static_cast<std::size_t>(most - pulls_.begin())};
  }

  void correct(std::size_t i, const Pull<double>& from, const Pull<double>& to, double dt) {
    Body& body = bodies_[i];
    const Vector old_velocity = body.velocity;
    body.velocity +=
        (from.acceleration + to.acceleration + (from.jerk - to.jerk) * (dt / 6)) * (dt / 2);
    add_exactly(body.position, residues_[i],
                (old_velocity + body.velocity + (from.acceleration - to.acceleration) * (dt / 6)) *
                    (dt / 2));
  }

  std::vector<Body> bodies_;
  std::vector<Pull<double>> pulls_;
  std::vector<Vector> residues_;
};

class SharedSteps final : public Hermite {
 public:
  using Hermite::Hermite;

  Task<Wish> wish(const Member& /*me*/, Clock /*now*/) override { co_return shortest_step(); }

  Task<> step(const Member& me, double dt, Clock after) override {
    predicted_ = bodies_;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      const Pull<double>& pull = pulls_[i];
      Body& body = predicted_[i];
      body.position += (body.velocity + (pull.acceleration + pull.jerk * (dt / 3)) * (dt / 2)) * dt;
      body.velocity += (pull.acceleration + pull.jerk * (dt / 2)) * dt;
    }
    earlier_.swap(pulls_);
    pulls_.resize(bodies_.size());
    co_await gravity_.pulls(me, predicted_, pulls_);
    for (std::size_t i = 0; i < bodies_.size(); ++i) correct(i, earlier_[i], pulls_[i], dt);
    check.inspect(bodies_, earlier_, pulls_, dt, after);
  }

 private:
  std::vector<Body> predicted_;
  std::vector<Pull<double>> earlier_;
};

/// A step of the clock, after which all bodies are at one time, is cut into ticks. A body on level
/// k takes 2^k steps in it. Only the bodies that are due are pulled, by all the others as
/// predicted.
class BlockSteps final : public Hermite {
 public:
  BlockSteps(const Gravity& gravity, Deal& deal)
      : Hermite(gravity, deal),
        massive_(bodies_.size() - std::ranges::count(bodies_, 0.0, &Body::mass)),
        tracks_(bodies_.size()) {}

  /// Long enough for most bodies, and short enough for the run to pause now and then.
  Task<Wish> wish(const Member& me, Clock /*now*/) override {
    std::array<double, 2> logarithms{};
    for (const Pull<double>& pull : pulls_) {
      if (!std::isnormal(step_for(pull))) continue;
      logarithms[0] += std::ilogb(step_for(pull));
      logarithms[1] += 1;
    }
    co_await add_up(me, logarithms);
    Wish wish = shortest_step();
    if (logarithms[1] == 0) co_return wish;
    const auto typical = static_cast<int>(std::floor(logarithms[0] / logarithms[1]));
    wish.length = std::min(wish.length * 16 * logarithms[1], std::ldexp(16, typical));
    co_return wish;
  }

  Task<> step(const Member& me, double dt, Clock after) override {
    dt_ = dt;
    tick_ = 0;
    for (std::uint32_t i = 0; i < bodies_.size(); ++i) file(i, after);
    while (tick_ < all_ticks) {
      const int deepest = static_cast<int>(std::bit_width(filled_levels_)) - 1;
      const double own = deepest < 0 ? all_ticks : next_tick_of(deepest);
      double next = check.ruin() ? -1 : own;
      co_await take_least(me, next);
      if (next < 0) co_return;
      tick_ = next;
      take_due();
      if (me.size() == 1) {
        pull(due_bodies_, 0);
      } else {
        co_await pull_with_all(me);
      }
      finish_due(after);
    }
  }

 private:
  static constexpr int deepest_level = 52;  // Ticks are counted exactly in doubles.
  static constexpr double all_ticks = 0x1p52;

  static double ticks_on(int level) {
    return static_cast<double>(std::uint64_t{1} << static_cast<unsigned>(deepest_level - level));
  }
  double next_tick_of(int level) const {
    return (std::floor(tick_ / ticks_on(level)) + 1) * ticks_on(level);
  }
  /// The lowest level whose steps start and end at the present tick.
  int lowest_due() const {
    return std::max(0, deepest_level - std::countr_zero(static_cast<std::uint64_t>(tick_)));
  }

  /// Gives a body, which is at the present tick, the level of its next step.
  void file(std::uint32_t i, Clock after) {
    const double steps = std::abs(dt_) / step_for(pulls_[i]);
    if (!(steps < all_ticks)) return check.report(Incident::Kind::vanishing_step, i, after);
    const int level = std::max(lowest_due(), steps <= 1 ? 0 : std::ilogb(steps) + 1);
    levels_[level].push_back(i);
    filled_levels_ |= std::uint64_t{1} << static_cast<unsigned>(level);
    tracks_.set(i, bodies_[i], model_.gravity, pulls_[i], tick_);
  }

  void take_due() {
    due_.clear();
    const int lowest = lowest_due();
    for (int level = lowest; level < static_cast<int>(std::bit_width(filled_levels_)); ++level) {
      due_.insert(due_.end(), levels_[level].begin(), levels_[level].end());
      levels_[level].clear();
    }
    filled_levels_ &= (std::uint64_t{1} << static_cast<unsigned>(lowest)) - 1;

    tracks_.predict(0, massive_, tick_, dt_ / all_ticks);
    due_bodies_.clear();
    for (const std::uint32_t i : due_) {
      if (i >= massive_) tracks_.predict(i, 1, tick_, dt_ / all_ticks);
      due_bodies_.push_back(tracks_.predicted(i));
    }
  }

  /// What this block's bodies do to `due`, among which its own start at `first_own_`.
  void pull(std::span<const MovingMass<double>> due, std::size_t first_own) {
    first_own_ = first_own;
    sums_.resize(due.size());
    for (std::size_t k = 0; k < due.size(); ++k) {
      const bool is_own = k >= first_own && k < first_own + due_.size();
      sums_[k] = tracks_.pull_on(due[k], is_own ? due_[k - first_own] : SIZE_MAX, massive_,
                                 model_.softening);
    }
    charge(Duration(2e-9 * static_cast<double>((due.size() + 1) * massive_)));
  }

  Task<> pull_with_all(const Member& me) {
    const auto blocks = co_await me.all_gather(due_bodies_);
    std::vector<MovingMass<double>> due;
    std::size_t first_own = 0;
    for (int rank = 0; rank < me.size(); ++rank) {
      if (rank == me.rank()) first_own = due.size();
      due.insert(due.end(), blocks[rank].begin(), blocks[rank].end());
    }
    pull(due, first_own);
    const std::span<double> numbers(reinterpret_cast<double*>(sums_.data()),
                                    sums_.size() * (sizeof(Pull<double>) / sizeof(double)));
    co_await add_up(me, numbers);
  }

  void finish_due(Clock after) {
    const double time_unit = gravity_.units.length / gravity_.units.speed;
    for (std::size_t k = 0; k < due_.size(); ++k) {
      const std::uint32_t i = due_[k];
      Pull<double> pull = sums_[first_own_ + k];
      pull.urgency *= (time_unit * time_unit) * (time_unit * time_unit);
      correct(i, pulls_[i], pull, (tick_ - tracks_.tick_of(i)) / all_ticks * dt_);
      pulls_[i] = pull;
      if (tick_ < all_ticks) file(i, after);
    }
  }

  std::size_t massive_;
  Tracks tracks_;
  double dt_ = 0;
  double tick_ = 0;
  std::array<std::vector<std::uint32_t>, deepest_level + 1> levels_;
  std::uint64_t filled_levels_ = 0;  // A bit for each.
  std::vector<std::uint32_t> due_;
  std::vector<MovingMass<double>> due_bodies_;
  std::vector<Pull<double>> sums_;
  std::size_t first_own_ = 0;
};

}  // namespace

std::unique_ptr<Stepper> make_hermite(const Gravity& gravity, Deal& deal) {
  return std::make_unique<SharedSteps>(gravity, deal);
}

std::unique_ptr<Stepper> make_block_hermite(const Gravity& gravity, Deal& deal) {
  return std::make_unique<BlockSteps>(gravity, deal);
}

}  // namespace orrery::gravity
