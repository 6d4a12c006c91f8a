// Wisdom and Holman's map in Jacobi coordinates, with Wisdom, Holman and Touma's correctors and
// modified kick. With planets of relative mass ε, its error goes as ε² dt⁴.

#include <algorithm>
#include <cmath>

#include <orrery/node.hpp>

#include "arrangement.hpp"
#include "stepper.hpp"
#include "steppers/kernels.hpp"

namespace orrery::gravity {
namespace {

constexpr int corrector_reach = 5;  // In half steps. Its order is then 11.

/// The map's kicks are the midpoint rule for the perturbation, whose error lies at the two ends
/// (Euler and Maclaurin). Kicks of ±bᵢ steps at ±i/2 steps from an end make it good, if the sum of
/// bᵢ (i/2)^(2k - 1) is B₂ₖ(1/2) / 4k for every k.
constexpr std::array<double, corrector_reach> corrector = [] {
  constexpr std::array<long double, corrector_reach> bernoulli{
      -1.0L / 12, 7.0L / 240, -31.0L / 1344, 127.0L / 3840, -2555.0L / 33792};
  std::array<double, corrector_reach> weights{};
  for (int i = 1; i <= corrector_reach; ++i) {
    // Lagrange's polynomial in the squares of the times, by its coefficients.
    std::array<long double, corrector_reach> polynomial{2.0L / i};
    for (int j = 1; j <= corrector_reach; ++j) {
      if (j == i) continue;
      for (int k = corrector_reach - 1; k >= 0; --k) {
        const long double raised = k > 0 ? polynomial[k - 1] : 0;
        polynomial[k] = (4 * raised - (j * j * polynomial[k])) / ((i * i) - (j * j));
      }
    }
    long double weight = 0;
    for (int k = 0; k < corrector_reach; ++k)
      weight += polynomial[k] * bernoulli[k] / (4 * (k + 1));
    weights[i - 1] = static_cast<double>(weight);
  }
  return weights;
}();

/// The coordinates that the map moves. Each planet orbits the centre of mass of the star and the
/// planets before it, and each massless body that of the planets inside its pericentre.
struct Jacobi {
  /// Massless bodies that have the same centre.
  struct Swarm {
    std::size_t centre = 0;  ///< The last of the massive bodies that make it up.
    std::size_t first = 0;   ///< Among the block's bodies.
    Orbits orbits;
  };

  Body whole;
  Orbits planets{0};
  std::vector<Swarm> swarms;
  double time = 0;
};

class WisdomHolman final : public Stepper {
 public:
  WisdomHolman(const Gravity& gravity, Deal& deal) : Stepper(gravity, deal) {
    const std::span<const Body> bodies = deal.bodies;
    double inner_mass = 0;
    for (const Body& body : bodies.first(deal.shared)) {
      growths_.push_back(inner_mass > 0 ? 1 + (body.mass / inner_mass) : 1);
      inner_mass += body.mass;
      shares_.push_back(body.mass / inner_mass);
      inner_masses_.push_back(inner_mass);
      sources_.push_back({{}, body.mass * model_.gravity});
    }
    for (const Body& body : bodies) masses_.push_back(body.mass);
    shifted_ = sources_;
    centres_.resize(deal.shared);
    centre_pulls_.resize(deal.shared);
    take(bodies);
  }

  Task<> start(const Member& /*me*/) override { return {}; }
  Task<Wish> wish(const Member& /*me*/, Clock /*now*/) override { co_return Wish(); }

  Task<> step(const Member& /*me*/, double dt, Clock after) override {
    if (dt != dt_) {
      correct(map_, dt_, -1);
      correct(map_, dt, 1);
      find_kicks(map_, dt, 0);
      for_each_set(map_, [](Orbits& orbits, std::size_t /*first*/) { remember_kicks(orbits); });
      dt_ = dt;
    }
    map_.time = after.time - (dt / 2);
    find_kicks(map_, dt, dt * dt / 12);
    for_each_set(map_, [&](Orbits& orbits, std::size_t first) {
      if (orbits.apply_kicks(dt, model_.max_energy_error / 2)) look_closer(orbits, first, after);
      remember_kicks(orbits);
    });
    map_.whole.velocity += whole_kick_ * dt;
    drift(map_, dt);
    charge(Duration(1e-9 * static_cast<double>(masses_.size() * (sources_.size() + 12))));
    return {};
  }

  void inspect_finiteness(Clock now) override {
    for_each_set(map_, [&](Orbits& orbits, std::size_t first) {
      for (std::size_t i = 0; i < orbits.size(); ++i) {
        if (is_finite(orbits.get(Orbits::position, i) + orbits.get(Orbits::velocity, i))) continue;
        check.report(Incident::Kind::not_finite, first + i, now);
      }
    });
  }

  /// The correctors are undone on a copy, so that looking changes no bit of the run.
  std::vector<Body> bodies() const override {
    if (dt_ == 0) return first_bodies_;
    Jacobi real = map_;
    correct(real, dt_, -1);
    return inertial(real, 0);
  }

  void save(Saved& saved, std::vector<double>& numbers) const override {
    saved.bodies = {map_.whole};
    for_each_set(map_, [&](const Orbits& orbits, std::size_t /*first*/) {
      for (std::size_t i = 0; i < orbits.size(); ++i) {
        saved.bodies.push_back(
            {0, orbits.get(Orbits::position, i), orbits.get(Orbits::velocity, i)});
        saved.pulls.push_back({orbits.get(Orbits::last_kick, i)});
      }
    });
    numbers = {dt_, map_.time};
  }

  void restore(Saved saved, std::span<const double> numbers) override {
    map_.whole = saved.bodies[0];
    for_each_set(map_, [&](Orbits& orbits, std::size_t first) {
      for (std::size_t i = 0; i < orbits.size(); ++i) {
        orbits.set(Orbits::position, i, saved.bodies[first + i].position);
        orbits.set(Orbits::velocity, i, saved.bodies[first + i].velocity);
        orbits.set(Orbits::last_kick, i, saved.pulls[first + i - 1].acceleration);
      }
    });
    dt_ = numbers[0];
    map_.time = numbers[1];
  }

 private:
  /// Calls `visit(orbits, first)`, with the place of the first of them among the block's bodies.
  static void for_each_set(auto& map, auto visit) {
    visit(map.planets, 1);
    for (auto& swarm : map.swarms) visit(swarm.orbits, swarm.first);
  }

  static void remember_kicks(Orbits& orbits) {
    std::copy(orbits[Orbits::kick], orbits[Orbits::last_kick], orbits[Orbits::last_kick]);
  }

  void take(std::span<const Body> bodies) {
    first_bodies_.assign(bodies.begin(), bodies.end());
    const auto set = [&](Orbits& orbits, std::size_t i, const Body& body, const Body& centre,
                         double mass) {
      orbits.set(Orbits::position, i, body.position - centre.position);
      orbits.set(Orbits::velocity, i, body.velocity - centre.velocity);
      orbits[Orbits::attraction][i] = mass * model_.gravity;
    };
    const std::size_t massive = sources_.size();
    std::vector<Body> centres{bodies[0]};
    std::vector<double> sizes;
    map_.planets = Orbits(massive - 1);
    for (std::size_t i = 1; i < massive; ++i) {
      set(map_.planets, i - 1, bodies[i], centres.back(), inner_masses_[i]);
      centres.push_back(centre_of_mass(bodies.first(i + 1)));
      sizes.push_back(Conic::of(bodies[i], bodies[0], model_.gravity).size());
    }
    map_.whole = centres.back();

    const auto centre_of = [&](const Body& body) -> std::size_t {
      const double pericentre = Conic::of(body, bodies[0], model_.gravity).pericentre;
      return std::ranges::lower_bound(sizes, pericentre) - sizes.begin();
    };
    for (std::size_t first = massive, end = first; first < bodies.size(); first = end) {
      const std::size_t centre = centre_of(bodies[first]);
      while (end < bodies.size() && centre_of(bodies[end]) == centre) ++end;
      Orbits orbits(end - first);
      for (std::size_t i = first; i < end; ++i) {
        set(orbits, i - first, bodies[i], centres[centre], inner_masses_[centre]);
      }
      map_.swarms.push_back({centre, first, std::move(orbits)});
    }
  }

  /// The velocities are taken after `lead` of the kick that has been found.
  std::vector<Body> inertial(const Jacobi& map, double lead) const {
    std::vector<Body> bodies(masses_.size());
    const auto around = [&](const Body& centre, const Orbits& orbits, std::size_t i) {
      Vector velocity = centre.velocity + orbits.get(Orbits::velocity, i);
      if (lead != 0) velocity += orbits.get(Orbits::kick, i) * lead;
      return Body{0, centre.position + orbits.get(Orbits::position, i), velocity};
    };
    std::vector<Body> centres(sources_.size(), map.whole);
    for (std::size_t i = sources_.size() - 1; i > 0; --i) {
      const Body offset = around({}, map.planets, i - 1);
      centres[i - 1].position = centres[i].position - offset.position * shares_[i];
      centres[i - 1].velocity = centres[i].velocity - offset.velocity * shares_[i];
      bodies[i] = around(centres[i - 1], map.planets, i - 1);
    }
    bodies[0] = centres[0];
    for (const auto& [centre, first, orbits] : map.swarms) {
      for (std::size_t i = 0; i < orbits.size(); ++i) {
        bodies[first + i] = around(centres[centre], orbits, i);
      }
    }
    for (std::size_t i = 0; i < bodies.size(); ++i) bodies[i].mass = masses_[i];
    return bodies;
  }

  static void drift(Jacobi& map, double dt) {
    map.time += dt;
    map.whole.position += map.whole.velocity * dt;
    for_each_set(map, [dt](Orbits& orbits, std::size_t /*first*/) { orbits.drift(dt); });
  }

  /// From real coordinates to those of a map with steps of `dt`, half a step on, where the next
  /// kick is due. With a `direction` of -1 it is the exact inverse.
  void correct(Jacobi& map, double dt, int direction) const {
    if (dt == 0) return;
    int now = direction > 0 ? 0 : 1;  // In half steps.
    const auto drift_to = [&](int half_step) {
      while (now != half_step) {
        const int stride = std::clamp(half_step - now, -2, 2);
        drift(map, stride * dt / 2);
        now += stride;
      }
    };
    // Half on the way out and half on the way back, so that the kicks' effects on each other
    // cancel.
    for (const int way : {1, -1}) {
      for (int i = -corrector_reach; i <= corrector_reach; ++i) {
        if (i == 0) continue;
        drift_to(i * way);
        const double kick = corrector[std::abs(i) - 1] * direction * (i * way > 0 ? dt : -dt) / 2;
        find_kicks(map, kick, 0);
        for_each_set(map, [&](Orbits& set, std::size_t /*first*/) { set.apply_kicks(kick, 0); });
        map.whole.velocity += whole_kick_ * kick;
      }
    }
    drift_to(direction > 0 ? 1 : 0);
  }

  /// The planets' are taken where `shift` times themselves would put them, which cancels the
  /// error of ε² dt² that the correctors leave.
  void find_kicks(Jacobi& map, double dt, double shift) const {
    Orbits& planets = map.planets;
    find_planet_kicks(planets);
    for (auto& [centre, first, orbits] : map.swarms) {
      for (std::size_t i = 0; i < sources_.size(); ++i) {
        shifted_[i].position = sources_[i].position - centres_[centre];
      }
      orbits.find_kicks(Orbits::position, shifted_, centre_pulls_[centre]);
    }
    if (shift != 0 && planets.size() > 1) {
      double* const positions = planets[Orbits::position];
      const double* const kicks = planets[Orbits::kick];
      kept_.assign(positions, planets[Orbits::velocity]);
      for (std::size_t i = 0; i < kept_.size(); ++i) positions[i] += kicks[i] * shift;
      find_planet_kicks(planets);
      std::ranges::copy(kept_, positions);
    }
    if (model_.added_force) add_to_kicks(map, dt);
  }

  void find_planet_kicks(Orbits& planets) const {
    Vector centre;
    for (std::size_t i = planets.size(); i > 0; --i) {
      centres_[i] = centre;
      const Vector offset = planets.get(Orbits::position, i - 1);
      centre -= offset * shares_[i];
      sources_[i].position = centre + offset;
      planets.set(Orbits::place, i - 1, sources_[i].position);
    }
    centres_[0] = sources_[0].position = centre;
    planets.find_kicks(Orbits::place, sources_, {});

    // The whole feels no force, so each centre's acceleration follows from the planets outside it.
    Vector centre_pull;
    for (std::size_t i = planets.size(); i > 0; --i) {
      centre_pulls_[i] = centre_pull;
      const Vector central = planets.get(Orbits::position, i - 1) * planets[Orbits::tide][i - 1];
      const Vector relative =
          (planets.get(Orbits::kick, i - 1) - central - centre_pull) * growths_[i];
      planets.set(Orbits::kick, i - 1, relative + central);
      centre_pull -= relative * shares_[i];
    }
    centre_pulls_[0] = centre_pull;
  }

  void add_to_kicks(Jacobi& map, double dt) const {
    const std::vector<Body> bodies = inertial(map, dt / 2);
    const auto add = [&](Orbits& orbits, std::size_t i, std::size_t body, Vector frame) {
      const Vector relative = added_force(body, bodies[body], bodies[0], map.time) - frame;
      orbits.set(Orbits::kick, i, orbits.get(Orbits::kick, i) + relative);
      return relative;
    };
    std::vector<Vector> frames{added_force(0, bodies[0], bodies[0], map.time)};
    for (std::size_t i = 1; i < sources_.size(); ++i) {
      frames.push_back(frames.back() + add(map.planets, i - 1, i, frames.back()) * shares_[i]);
    }
    whole_kick_ = frames.back();
    for (auto& [centre, first, orbits] : map.swarms) {
      for (std::size_t i = 0; i < orbits.size(); ++i) add(orbits, i, first + i, frames[centre]);
    }
  }

  /// As `StepCheck` reckons, but of the kicks alone, and a close pass makes nothing good.
  void look_closer(const Orbits& orbits, std::size_t first, Clock clock) {
    for (std::size_t i = 0; i < orbits.size(); ++i) {
      const Vector before = orbits.get(Orbits::last_kick, i);
      const Vector after = orbits.get(Orbits::kick, i);
      const double change = length(after - before);
      const double error = 2 * change / (length(before) + length(after)) * change * std::abs(dt_) /
                           length(orbits.get(Orbits::velocity, i) - after * dt_);
      if (error > model_.max_energy_error) {
        check.report(Incident::Kind::close_pass, first + i, clock, error);
      }
    }
  }

  std::vector<Body> first_bodies_;
  std::vector<double> masses_;
  std::vector<double> inner_masses_;  // Of each massive body and those before it.
  std::vector<double> shares_;        // Its own part of that.
  std::vector<double> growths_;       // That over the one before.
  Jacobi map_;
  double dt_ = 0;  // That of the map, which is in real coordinates while this is 0.

  // What `find_kicks` works in. Positions are from the centre of mass.
  mutable std::vector<PointMass<double>> sources_;
  mutable std::vector<PointMass<double>> shifted_;
  mutable std::vector<Vector> centres_;
  mutable std::vector<Vector> centre_pulls_;
  mutable std::vector<double> kept_;
  mutable Vector whole_kick_;
};

}  // namespace

std::unique_ptr<Stepper> make_wisdom_holman(const Gravity& gravity, Deal& deal) {
  return std::make_unique<WisdomHolman>(gravity, deal);
}

}  // namespace orrery::gravity
