// Collocation at the eight Gauss points of a step, which is of order 16, symplectic and symmetric.
// Its equations are solved by iteration, with the eight stages across the lanes of vectors.

#include <algorithm>
#include <cmath>
#include <numbers>

#include <orrery/node.hpp>

#include "collectives.hpp"
#include "stepper.hpp"
#include "steppers/kernels.hpp"

namespace orrery::gravity {
namespace {

struct Tableau {
  Stages time;           ///< As a share of the step.
  Stages weight;         ///< In the step's quadrature.
  StageMatrix speeding;  ///< From forces to velocities, in steps.
  StageMatrix falling;   ///< From weighted forces to positions.
  StageMatrix fitting;   ///< From forces to their polynomial's terms, about the middle of the step.
};

Tableau make_tableau() {
  using Wide = long double;
  using WideStages = std::array<Wide, stage_count>;
  constexpr std::size_t last = stage_count - 1;
  WideStages middle;  // The times from the middle of the step.
  for (std::size_t i = 0; i < stage_count; ++i) {
    Wide x = -std::cos(std::numbers::pi_v<Wide> * (i + 0.75L) / (stage_count + 0.5L));
    for (int round = 0; round < 8; ++round) {
      Wide below = 1;
      Wide legendre = x;
      for (int n = 2; n <= static_cast<int>(stage_count); ++n) {
        below = std::exchange(legendre, (((2 * n - 1) * x * legendre) - ((n - 1) * below)) / n);
      }
      x -= legendre * ((x * x) - 1) / (stage_count * ((x * legendre) - below));
    }
    middle[i] = x / 2;
  }

  Tableau tableau;
  WideStages weight;
  std::array<WideStages, stage_count> speeding;
  for (std::size_t j = 0; j < stage_count; ++j) {
    WideStages lagrange{1};
    for (std::size_t other = 0; other < stage_count; ++other) {
      for (std::size_t k = last; other != j && k < stage_count; --k) {
        const Wide raised = k > 0 ? lagrange[k - 1] : 0;
        lagrange[k] = (raised - (middle[other] * lagrange[k])) / (middle[j] - middle[other]);
      }
    }
    const auto integral = [&](Wide to) {
      Wide sum = 0;
      for (std::size_t k = last; k < stage_count; --k) sum = (sum + (lagrange[k] / (k + 1))) * to;
      return sum;
    };
    weight[j] = integral(0.5) - integral(-0.5);
    for (std::size_t i = 0; i < stage_count; ++i) {
      speeding[j][i] = integral(middle[i]) - integral(-0.5);
      tableau.speeding[j][i] = static_cast<double>(speeding[j][i]);
      tableau.fitting[j][i] = static_cast<double>(lagrange[i]);
    }
  }

  // On a grid, and built from their symmetric parts, the rounded numbers are still exactly
  // symplectic and symmetric, so rounding gives the energy no drift.
  const auto on_grid = [](Wide value) {
    return static_cast<double>(std::round(value * 0x1p52L) * 0x1p-52L);
  };
  const auto falling = [&](std::size_t j, std::size_t i) {
    Wide sum = 0;
    for (std::size_t k = 0; k < stage_count; ++k) sum += speeding[j][k] * speeding[k][i];
    return sum / weight[j];
  };
  for (std::size_t i = 0; i < stage_count / 2; ++i) {
    tableau.time[i] = on_grid(middle[i] + 0.5L);
    tableau.time[last - i] = 1 - tableau.time[i];
    tableau.weight[i] = tableau.weight[last - i] = static_cast<double>(weight[i]);
  }
  for (std::size_t j = 0; j < stage_count; ++j) {
    for (std::size_t i = 0; i < stage_count; ++i) {
      const auto [a, b] = i + j <= last ? std::pair(i, j) : std::pair(last - i, last - j);
      tableau.falling[j][i] =
          on_grid((falling(a, b) + falling(b, a)) / 2) + ((tableau.time[i] - tableau.time[j]) / 2);
    }
  }
  return tableau;
}

Vector at_stage(const StageVectors& vectors, std::size_t stage) {
  return {vectors[0][stage], vectors[1][stage], vectors[2][stage]};
}

double size_of(Vector vector) { return std::sqrt(dot(vector, vector)); }

class GaussLegendre final : public Stepper {
 public:
  GaussLegendre(const Gravity& gravity, Deal& deal)
      : Stepper(gravity, deal),
        massive_(deal.shared),
        bodies_(std::move(deal.bodies)),
        residues_(2 * bodies_.size()),
        fits_(bodies_.size()),
        staged_(bodies_.size()),
        strengths_(bodies_.size()),
        added_(model_.added_force ? bodies_.size() : 0) {}

  Task<> start(const Member& /*me*/) override { return {}; }

  Task<Wish> wish(const Member& me, Clock now) override {
    Wish wish = survey();
    wish.length = std::min(wish.length, longest_);
    // A step that the clock can add exactly.
    const double time = std::abs(now.time);
    const double sign = model_.runs_backwards() ? -1 : 1;
    wish.length = (time + wish.length) - time;
    if (!model_.added_force) co_return wish;

    // An added force tells how fast it changes only when it is tried.
    if (std::isinf(wish.length)) wish.length = 1;
    co_await take_least(me, wish.length);
    while (wish.length > 0) {
      solve(sign * wish.length, now.time);
      double fitting = fitting_step(wish.body);
      co_await take_least(me, fitting);
      if (fitting >= wish.length / 2) {
        next_longest_ = fitting;
        break;
      }
      wish.length = (time + std::max(fitting, wish.length / 8)) - time;
      if (wish.length >= std::abs(solved_dt_)) wish.length = 0;
    }
    co_return wish;
  }

  Task<> step(const Member& /*me*/, double dt, Clock after) override {
    if (dt != solved_dt_) {
      if (model_.dt != 0) survey();
      solve(dt, after.time - dt);
    }
    if (unsettled_) check.report(Incident::Kind::rough_step, *unsettled_, after, 1);
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      Vector gain;
      Vector mean_gain;
      for (std::size_t stage = 0; stage < stage_count; ++stage) {
        const Vector kick = at_stage(staged_[i].force, stage) * (tableau_.weight[stage] * dt);
        gain += kick;
        mean_gain += kick * (1 - tableau_.time[stage]);
      }
      Body& body = bodies_[i];
      Vector& velocity_residue = residues_[bodies_.size() + i];
      add_exactly(body.position, residues_[i],
                  (body.velocity + (velocity_residue + mean_gain)) * dt);
      add_exactly(body.velocity, velocity_residue, gain);
      fits_[i] = combine(tableau_.fitting, staged_[i].force);
    }
    last_dt_ = dt;
    longest_ = next_longest_;
    solved_dt_ = 0;
    charge(Duration(30e-9 * static_cast<double>(bodies_.size() * (massive_ + 4))));
    return {};
  }

  void inspect_finiteness(Clock now) override {
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      if (is_finite(bodies_[i].position + bodies_[i].velocity)) continue;
      check.report(Incident::Kind::not_finite, i, now);
    }
  }

  std::vector<Body> bodies() const override { return bodies_; }

  void save(Saved& saved, std::vector<double>& numbers) const override {
    saved.bodies = bodies_;
    saved.residues = residues_;
    numbers = {last_dt_, longest_};
    for (const StageVectors& fit : fits_) {
      for (const Stages& terms : fit) numbers.insert(numbers.end(), terms.begin(), terms.end());
    }
  }

  void restore(Saved saved, std::span<const double> numbers) override {
    bodies_ = std::move(saved.bodies);
    residues_ = std::move(saved.residues);
    last_dt_ = numbers[0];
    longest_ = next_longest_ = numbers[1];
    solved_dt_ = 0;
    auto next = numbers.begin() + 2;
    for (StageVectors& fit : fits_) {
      for (Stages& terms : fit) next = std::ranges::copy_n(next, stage_count, terms.begin()).in;
    }
  }

 private:
  /// Of the time in which the fastest encounter unfolds. The truth's nearest singularity is at
  /// least 0.8 of that away, which leaves an error of about 1e-17 a step.
  static constexpr double step_share = 0.25;

  /// Fills in `strengths_`, and finds the step that gravity allows.
  Wish survey() {
    std::ranges::fill(strengths_, 0);
    double fastest2 = 0;
    std::size_t who = 0;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      for (std::size_t j = 0; j < std::min(i, massive_); ++j) {
        const Vector gap = bodies_[j].position - bodies_[i].position;
        const Vector drift = bodies_[j].velocity - bodies_[i].velocity;
        const double inverse2 = 1 / (dot(gap, gap) + (model_.softening * model_.softening));
        const double pull = model_.gravity * inverse2;
        strengths_[i] += pull * bodies_[j].mass;
        strengths_[j] += pull * bodies_[i].mass;
        const double rate2 = (dot(drift, drift) * inverse2) +
                             ((bodies_[i].mass + bodies_[j].mass) * pull * std::sqrt(inverse2));
        if (rate2 <= fastest2) continue;
        fastest2 = rate2;
        who = i;
      }
    }
    return {step_share / std::sqrt(fastest2), who};
  }

  void solve(double dt, double start) {
    // The last step's forces, carried on, are the first guess.
    const double stretch = last_dt_ != 0 && dt / last_dt_ < 4 ? dt / last_dt_ : 0;
    Stages when;
    Stages power;
    for (std::size_t i = 0; i < stage_count; ++i) {
      when[i] = 0.5 + (tableau_.time[i] * stretch);
      power[i] = 1;
    }
    StageMatrix guessing;
    StageMatrix falling;
    for (std::size_t j = 0; j < stage_count; ++j) {
      for (std::size_t i = 0; i < stage_count; ++i) {
        guessing[j][i] = std::exchange(power[i], power[i] * when[i]);
        falling[j][i] = tableau_.falling[j][i] * dt * (tableau_.weight[j] * dt);
      }
    }
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      StagedBody& body = staged_[i];
      body.start = {bodies_[i].position, bodies_[i].mass * model_.gravity};
      body.strength = strengths_[i];
      body.force = combine(guessing, fits_[i]);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const double move = bodies_[i].velocity[axis] * dt;
        const double residue = residues_[i][axis];
        for (std::size_t stage = 0; stage < stage_count; ++stage) {
          body.coasting[axis][stage] = (move * tableau_.time[stage]) + residue;
        }
      }
    }

    // The massive bodies settle alone, and so alike on every block.
    constexpr std::size_t batch = 8;
    solved_dt_ = dt;
    unsettled_.reset();
    settle(0, massive_, falling, start);
    for (std::size_t first = massive_; first < bodies_.size(); first += batch) {
      settle(first, std::min(batch, bodies_.size() - first), falling, start);
    }
  }

  void settle(std::size_t first, std::size_t count, const StageMatrix& falling, double start) {
    const std::span<StagedBody> bodies = std::span(staged_).subspan(first, count);
    double before = 0;
    for (int round = 0; round < 40; ++round) {
      iterate_stages(bodies, std::span(staged_).first(massive_), falling, model_.softening);
      if (model_.added_force) add_forces(first, count, start);
      const double change = change_of_forces(bodies);
      const bool will_be_lost = change * change <= 1e-18 * before;
      const bool is_rounding = round > 0 && change >= before && change < 1e-12;
      if (will_be_lost || is_rounding) return;
      before = change;
    }
    // An added force may be noisier than gravity.
    if (before < 1e-9 || unsettled_) return;
    const auto change = [](const StagedBody& body) { return change_of_forces({&body, 1}); };
    unsettled_ = first + (std::ranges::max_element(bodies, {}, change) - bodies.begin());
  }

  void add_forces(std::size_t first, std::size_t count, double start) {
    const auto path_of = [&](std::size_t i) {
      const StageVectors gains = combine(tableau_.speeding, staged_[i].earlier);
      std::array<Body, stage_count> path;
      for (std::size_t stage = 0; stage < stage_count; ++stage) {
        path[stage] = {bodies_[i].mass, bodies_[i].position + at_stage(staged_[i].offset, stage),
                       bodies_[i].velocity + at_stage(gains, stage) * solved_dt_};
      }
      return path;
    };
    const auto primary = massive_ > 0 ? path_of(0) : std::array<Body, stage_count>();
    for (std::size_t i = first; i < first + count; ++i) {
      const auto path = path_of(i);
      for (std::size_t stage = 0; stage < stage_count; ++stage) {
        const Vector force = added_force(i, path[stage], primary[stage],
                                         start + (tableau_.time[stage] * solved_dt_));
        staged_[i].strength = std::max(staged_[i].strength, strengths_[i] + size_of(force));
        for (std::size_t axis = 0; axis < 3; ++axis) {
          added_[i][axis][stage] = force[axis];
          staged_[i].force[axis][stage] += force[axis];
        }
      }
    }
  }

  /// The step at which the last term of each added force's polynomial would be small enough for
  /// the error, which is about its square, to be rounding. A jump passes once it is too short to
  /// change a velocity, or the time.
  double fitting_step(std::size_t& who) const {
    constexpr double legendre_to_power = 3432;
    const double dt = std::abs(solved_dt_);
    if (unsettled_) who = *unsettled_;
    double step = unsettled_ ? dt / 4 : 4 * dt;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      const double term = size_of(at_stage(combine(tableau_.fitting, added_[i]), stage_count - 1)) /
                          legendre_to_power;
      if (term * dt <= 1e-14 * size_of(bodies_[i].velocity)) continue;
      const double own = dt * std::pow(1e-10 * staged_[i].strength / term, 1.0 / 7);
      if (own >= step) continue;
      step = std::isnan(own) ? 0 : own;
      who = i;
    }
    return step;
  }

  static const Tableau& tableau() {
    static const Tableau made = make_tableau();
    return made;
  }

  const Tableau& tableau_ = tableau();
  std::size_t massive_;
  std::vector<Body> bodies_;
  std::vector<Vector> residues_;    // Of the positions, and then of the velocities.
  std::vector<StageVectors> fits_;  // The polynomials of the last step's forces.
  double last_dt_ = 0;
  double longest_ = HUGE_VAL;  // What the added force allows.

  // The step that is being tried.
  std::vector<StagedBody> staged_;
  std::vector<double> strengths_;
  std::vector<StageVectors> added_;
  double solved_dt_ = 0;
  double next_longest_ = HUGE_VAL;
  std::optional<std::size_t> unsettled_;
};

}  // namespace

std::unique_ptr<Stepper> make_gauss_legendre(const Gravity& gravity, Deal& deal) {
  return std::make_unique<GaussLegendre>(gravity, deal);
}

}  // namespace orrery::gravity
