#include <orrery/gravity/model.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "arrangement.hpp"

namespace orrery::gravity {
namespace {

void require(bool condition, std::string_view what) {
  if (!condition) throw std::invalid_argument(fmt::format("a simulation needs {}", what));
}

std::size_t massive_count(std::span<const Body> bodies) {
  return bodies.size() - std::ranges::count(bodies, 0.0, &Body::mass);
}

const Body& heaviest(std::span<const Body> bodies) {
  return *std::ranges::max_element(bodies, {}, &Body::mass);
}

/// What the orbits around the heaviest body allow the Wisdom-Holman map.
struct Survey {
  double step = HUGE_VAL;
  bool keeps_apart = true;  ///< Whether no two orbits will come close for a long time.
};

Survey survey(std::span<const Body> bodies, double gravity) {
  // With these, Jupiter's place is good to 1e-6 of its distance after a thousand orbits.
  constexpr double step_at_pericentre = 0.12;  // In radians.
  constexpr double step_at_conjunction = 0.2;  // As a share of the gap between two orbits.
  constexpr double safe_gap = 5;               // In mutual Hill radii.

  const Body& star = heaviest(bodies);
  std::vector<std::pair<const Body*, Conic>> planets;
  for (const Body& body : bodies) {
    if (&body == &star || body.mass == 0) continue;
    planets.emplace_back(&body, Conic::of(body, star, gravity));
  }
  Survey found{.keeps_apart = centre_of_mass(bodies).mass < 1.01 * star.mass};
  for (const Body& body : bodies) {
    if (&body == &star) continue;
    const Conic orbit = Conic::of(body, star, gravity);
    found.step = std::min(found.step, step_at_pericentre * orbit.pericentre / orbit.top_speed);
    found.keeps_apart = found.keeps_apart && orbit.apocentre < 3 * orbit.pericentre;
    for (const auto& [planet, other] : planets) {
      if (planet == &body) continue;
      const double gap =
          std::max(orbit.pericentre - other.apocentre, other.pericentre - orbit.apocentre);
      const double hill =
          (orbit.size() + other.size()) / 2 * std::cbrt((body.mass + planet->mass) / star.mass / 3);
      if (gap > safe_gap * hill) {
        const double speed = std::max(orbit.top_speed, other.top_speed);
        found.step = std::min(found.step, step_at_conjunction * gap / speed);
      } else {
        found.keeps_apart = false;
      }
    }
  }
  return found;
}

/// Whether the added force is at first as slight as a planet's pull, for which steps are chosen.
bool adds_little(std::span<const Body> bodies, const Model& model) {
  constexpr double slight = 0.01;
  const Body& star = heaviest(bodies);
  for (std::size_t index = 0; model.added_force && index < bodies.size(); ++index) {
    const Body& body = bodies[index];
    const Vector offset = body.position - star.position;
    if (&body == &star) continue;
    const double added = length(model.added_force({.body = body, .index = index, .primary = star}));
    if (added > slight * model.gravity * star.mass / dot(offset, offset)) return false;
  }
  return true;
}

/// Rounded down to a few bits, so that a step does not hang on the last bit of a library's cbrt.
double rounded(double step) {
  int exponent = 0;
  const double fraction = std::frexp(step, &exponent);
  return std::ldexp(std::floor(fraction * 32) / 32, exponent);
}

int blocks_for(std::span<const Body> bodies, const Model& model) {
  // Blocks that meet for each of the shortest steps have to be large.
  if (model.integrator == Integrator::block_hermite) {
    return static_cast<int>(std::bit_floor(std::clamp<std::size_t>(bodies.size() / 4096, 1, 64)));
  }
  const std::size_t shared = shared_count(bodies, model);
  const std::size_t rest = bodies.size() - shared;
  const std::size_t worth_copies = std::max<std::size_t>(1, rest / (8 * shared + 1));
  if (shared == 0) return default_blocks(rest);
  return static_cast<int>(
      std::min<std::size_t>(default_blocks(rest), std::bit_floor(worth_copies)));
}

void check_method(const Model& model) {
  const Integrator integrator = model.integrator;
  const bool kicks = integrator == Integrator::leapfrog || integrator == Integrator::euler;
  const bool jerks = integrator == Integrator::hermite || integrator == Integrator::block_hermite;
  require(kicks || model.method == Method::direct, "leapfrog or euler, to use the tree");
  require(kicks || integrator == Integrator::hermite || model.precision == Precision::f64,
          fmt::format("a precision of f64, for {}", name_of(integrator)));
  require(!jerks || !model.added_force,
          "another integrator than Hermite's, which would need the jerk of the added force");
  require(integrator != Integrator::wisdom_holman || model.softening == 0,
          "a softening of 0, for the Kepler orbits of wisdom-holman");
  const bool can_choose = !kicks || (model.method == Method::tree && model.softening > 0);
  require(model.dt != 0 || can_choose || Clock().has_passed(model.end),
          model.method == Method::tree
              ? "a dt, or a softening from which the tree can choose one"
              : "a dt, or an integrator that can choose it, as that of with_best_integrator can");
}

}  // namespace

Conic Conic::of(const Body& body, const Body& centre, double gravity) {
  const double attraction = gravity * (centre.mass + body.mass);
  const Vector offset = body.position - centre.position;
  const Vector velocity = body.velocity - centre.velocity;
  const Vector spin = cross(offset, velocity);
  const double eccentricity =
      length(cross(velocity, spin) * (1 / attraction) - offset * (1 / length(offset)));
  const double semilatus = dot(spin, spin) / attraction;
  if (!std::isnormal(semilatus) || !std::isfinite(eccentricity)) return {0, HUGE_VAL, HUGE_VAL};
  const double pericentre = semilatus / (1 + eccentricity);
  return {pericentre, eccentricity < 1 ? semilatus / (1 - eccentricity) : HUGE_VAL,
          length(spin) / pericentre};
}

std::size_t shared_count(std::span<const Body> bodies, const Model& model) {
  const bool shares = model.integrator == Integrator::wisdom_holman ||
                      model.integrator == Integrator::gauss_legendre;
  return shares ? massive_count(bodies) : 0;
}

std::vector<std::uint32_t> arrange(std::span<const Body> bodies, const Model& model) {
  std::vector<std::uint32_t> order(bodies.size());
  std::iota(order.begin(), order.end(), 0);
  if (shared_count(bodies, model) == 0) return order;

  const Body& star = heaviest(bodies);
  std::vector<std::pair<bool, double>> keys;
  keys.reserve(bodies.size());
  for (const Body& body : bodies) {
    const Conic orbit = Conic::of(body, star, model.gravity);
    const double size = body.mass == 0 ? orbit.pericentre : orbit.size();
    keys.emplace_back(body.mass == 0, &body == &star ? -1 : size);
  }
  std::ranges::sort(order, {}, [&](std::uint32_t place) { return std::pair(keys[place], place); });
  return order;
}

std::string_view name_of(Integrator integrator) {
  constexpr std::array names{"leapfrog",      "euler",         "hermite",
                             "block-hermite", "wisdom-holman", "gauss-legendre"};
  return names.at(static_cast<std::size_t>(integrator));
}

Model with_best_integrator(std::span<const Body> bodies, Model model) {
  constexpr std::size_t few = 64;
  const std::size_t massive = massive_count(bodies);
  model.dt = 0;
  if (model.method == Method::tree) {
    model.integrator = Integrator::leapfrog;
  } else if (model.precision == Precision::f32) {
    model.integrator = Integrator::hermite;
  } else if (massive > few && !model.added_force) {
    model.integrator = Integrator::block_hermite;
    // A cluster is chaotic in any case, but orbits around one star have phases to keep.
    const bool has_star = heaviest(bodies).mass > centre_of_mass(bodies).mass / 2;
    model.accuracy = has_star ? Model().accuracy : 0.02;
  } else {
    const bool is_calm = massive > 0 && bodies.size() > 1 && model.softening == 0 &&
                         !model.added_force && survey(bodies, model.gravity).keeps_apart;
    model.integrator = is_calm ? Integrator::wisdom_holman : Integrator::gauss_legendre;
  }
  return model;
}

Model settled(std::span<const Body> bodies, Model model) {
  const auto is_sound = [](const Body& body) {
    return body.mass >= 0 && std::isfinite(body.mass) && is_finite(body.position) &&
           is_finite(body.velocity);
  };
  require(std::ranges::all_of(bodies, is_sound), "finite bodies, with masses of 0 or more");
  require(bodies.size() <= UINT32_MAX, "fewer than 2^32 bodies");
  require(model.gravity > 0 && model.accuracy > 0 && model.max_energy_error > 0 &&
              model.force_error > 0,
          "a gravity, an accuracy, a max_energy_error and a force_error above 0");
  require(std::isfinite(model.dt) && !std::isnan(model.end.time),
          "a dt and an end that are numbers");
  require(model.dt >= 0 || model.end.time <= 0 || std::isinf(model.end.time),
          "an end at a negative time, if dt is negative");
  check_method(model);

  if (model.integrator == Integrator::wisdom_holman) {
    require(massive_count(bodies) > 0, "a body with mass, for wisdom-holman to orbit");
    require(model.dt != 0 || adds_little(bodies, model),
            "gauss_legendre, or a dt for wisdom-holman, if the added force is over 1% of the "
            "star's pull");
    if (model.dt == 0) model.dt = rounded(survey(bodies, model.gravity).step);
    require(std::isnormal(model.dt), "a dt for wisdom-holman, since these orbits suggest none");
  }
  if (model.runs_backwards() && model.dt > 0) model.dt = -model.dt;

  if (model.blocks == 0) model.blocks = blocks_for(bodies, model);
  require(model.blocks > 0, "1 or more blocks");
  require(
      model.tour != graph::Tour::cube || std::has_single_bit(static_cast<unsigned>(model.blocks)),
      "a power of two of blocks, to tour a cube");
  return model;
}

int default_blocks(std::size_t bodies) {
  const auto rough = static_cast<unsigned>(std::sqrt(static_cast<double>(bodies)) / 12);
  return static_cast<int>(std::bit_floor(std::max(rough, 1U)));
}

int most_blocks(int nodes) { return std::max(4096, nodes); }

}  // namespace orrery::gravity
