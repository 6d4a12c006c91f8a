#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>

#include <orrery/gravity/tree.hpp>

#include "collectives.hpp"
#include "direct.hpp"
#include "stepper.hpp"

namespace orrery::gravity {
namespace {

/// Kick, drift, kick; or for Euler's method one whole kick, and the drift.
class Leapfrog final : public Stepper {
 public:
  Leapfrog(const Gravity& gravity, Deal& deal)
      : Stepper(gravity, deal), bodies_(std::move(deal.bodies)), fields_(bodies_.size()) {
    if (model_.uses_tree()) tree_.emplace(gravity);
  }

  Task<> start(const Member& me) override { return accelerate(me, 0, Clock()); }

  /// A tenth of the time in which the strongest pull would move a body by the softening length.
  Task<Wish> wish(const Member& /*me*/, Clock /*now*/) override {
    const auto squared = [](const Field& field) {
      return dot(field.acceleration, field.acceleration);
    };
    const auto most = std::ranges::max_element(fields_, {}, squared);
    if (most == fields_.end()) co_return Wish();
    co_return Wish{0.1 * std::sqrt(model_.softening / length(most->acceleration)),
                   static_cast<std::size_t>(most - fields_.begin())};
  }

  Task<> step(const Member& me, double dt, Clock after) override {
    const double last_kick = model_.integrator == Integrator::euler ? 0 : dt / 2;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      bodies_[i].velocity += fields_[i].acceleration * (dt - last_kick);
      bodies_[i].position += bodies_[i].velocity * dt;
    }
    earlier_.swap(fields_);
    fields_.resize(bodies_.size());
    co_await accelerate(me, last_kick, after);
    for (std::size_t i = 0; last_kick != 0 && i < bodies_.size(); ++i) {
      bodies_[i].velocity += fields_[i].acceleration * last_kick;
    }
    check.inspect(bodies_, earlier_, fields_, dt, after);
  }

  void inspect_finiteness(Clock now) override { check.inspect_finiteness(bodies_, fields_, now); }
  std::vector<Body> bodies() const override { return bodies_; }

  Task<> field(const Member& me, std::span<const Body> own, std::span<Field> result) override {
    if (!tree_) return gravity_.field(me, own, result);
    if (!holds_tree_field_) return tree_->field(me, own, result);
    std::ranges::copy(fields_, result.begin());
    return {};
  }

  Task<double> potential_energy(const Member& me, std::span<const Body> own) override {
    if (!tree_) co_return co_await gravity_.potential_energy(me, own);
    std::vector<Field> fields(own.size());
    co_await field(me, own, fields);
    co_return potential_energy_of(own, fields);
  }

  Task<double> force_error(const Member& me) override {
    if (!tree_ || is_checked_) co_return worst_error_;
    std::vector<Field> afresh(holds_tree_field_ ? 0 : bodies_.size());
    if (!holds_tree_field_) co_await tree_->field(me, bodies_, afresh);
    const std::span<const Field> fields = holds_tree_field_ ? fields_ : afresh;
    const double error = co_await tree_->sampled_error(me, bodies_, fields);
    co_return std::max(worst_error_, error);
  }

  void save(Saved& saved, std::vector<double>& numbers) const override {
    saved.bodies = bodies_;
    saved.pulls.reserve(fields_.size());
    for (const Field& field : fields_) saved.pulls.push_back({field.acceleration});
    saved.residues.resize(bodies_.size());
    if (tree_) numbers = {tree_->caution, worst_error_};
  }

  void restore(Saved saved, std::span<const double> numbers) override {
    bodies_ = std::move(saved.bodies);
    for (std::size_t i = 0; i < fields_.size(); ++i) fields_[i] = {saved.pulls[i].acceleration};
    holds_tree_field_ = is_checked_ = false;
    if (!tree_) return;
    // A check of the error multiplies it until that is small enough, which 0 would never be.
    if (!(numbers[0] >= 1)) throw std::runtime_error("the tree's caution has to be 1 or more");
    tree_->caution = numbers[0];
    worst_error_ = numbers[1];
  }

 private:
  /// A check costs about a step.
  static constexpr std::int64_t steps_between_checks = 128;

  /// The velocities are behind the positions by `lag`.
  Task<> accelerate(const Member& me, double lag, Clock now) {
    if (!tree_ && !model_.added_force) return direct_accelerations(me, bodies_, gravity_, fields_);
    return accelerate_by_all(me, lag, now);
  }

  Task<> accelerate_by_all(const Member& me, double lag, Clock now) {
    is_checked_ = now.step % steps_between_checks == 0;
    if (!tree_) {
      co_await direct_accelerations(me, bodies_, gravity_, fields_);
    } else if (is_checked_) {
      const double error = co_await tree_->checked_field(me, bodies_, fields_);
      worst_error_ = std::max(worst_error_, error);
    } else {
      co_await tree_->field(me, bodies_, fields_);
    }
    holds_tree_field_ = !model_.added_force;
    if (!model_.added_force) co_return;

    const auto caught_up = [&](std::size_t i) {
      Body body = bodies_[i];
      if (lag != 0) body.velocity += earlier_[i].acceleration * lag;
      return body;
    };
    std::array<double, sizeof(Body) / sizeof(double)> primary{};
    if (const auto own = std::ranges::find(places, primary_); own != places.end()) {
      primary = std::bit_cast<decltype(primary)>(caught_up(own - places.begin()));
    }
    co_await add_up(me, primary);
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      fields_[i].acceleration +=
          added_force(i, caught_up(i), std::bit_cast<Body>(primary), now.time);
    }
  }

  std::vector<Body> bodies_;
  std::vector<Field> fields_;  // With any added force. Only the tree fills in the potentials.
  std::vector<Field> earlier_;
  std::optional<Tree> tree_;
  double worst_error_ = 0;
  bool holds_tree_field_ = false;
  bool is_checked_ = false;  // Whether `worst_error_` takes in the present.
};

}  // namespace

std::unique_ptr<Stepper> make_leapfrog(const Gravity& gravity, Deal& deal) {
  return std::make_unique<Leapfrog>(gravity, deal);
}

}  // namespace orrery::gravity
