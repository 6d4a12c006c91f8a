#pragma once

// The integrators' inner loops, in SIMD, and the layouts that they need. Masses are times G.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "kernel.hpp"

namespace orrery::gravity {

/// Numbers by field and then by body, with room after each column for a whole vector.
class Columns {
 public:
  Columns(std::size_t fields, std::size_t size)
      : size_(size), stride_((size + 7) / 4 * 4), numbers_(fields * stride_) {}

  std::size_t size() const { return size_; }
  double* operator[](std::size_t field) { return &numbers_[field * stride_]; }
  const double* operator[](std::size_t field) const { return &numbers_[field * stride_]; }

  /// Of three fields from `field` on.
  Vector get(std::size_t field, std::size_t i) const {
    return {(*this)[field][i], (*this)[field + 1][i], (*this)[field + 2][i]};
  }
  void set(std::size_t field, std::size_t i, Vector vector) {
    for (std::size_t axis = 0; axis < 3; ++axis) (*this)[field + axis][i] = vector[axis];
  }

 private:
  std::size_t size_;
  std::size_t stride_;
  std::vector<double> numbers_;
};

/// Bodies that are each at a time of their own, for block steps.
class Tracks {
 public:
  /// The first seven are a `MovingMass` as last predicted.
  enum Column : std::size_t {
    mass = 3,
    position = 7,
    velocity = 10,
    acceleration = 13,
    jerk = 16,
    tick = 19,
    columns
  };

  explicit Tracks(std::size_t size) : all_(columns, size) {}

  void set(std::size_t i, const Body& body, double gravity, const Pull<double>& pull, double at) {
    all_[mass][i] = body.mass * gravity;
    all_.set(position, i, body.position);
    all_.set(velocity, i, body.velocity);
    all_.set(acceleration, i, pull.acceleration);
    all_.set(jerk, i, pull.jerk);
    all_[tick][i] = at;
  }
  double tick_of(std::size_t i) const { return all_[tick][i]; }
  MovingMass<double> predicted(std::size_t i) const {
    return {all_.get(0, i), all_[mass][i], all_.get(mass + 1, i)};
  }

  void predict(std::size_t first, std::size_t count, double now, double tick_length);
  /// By the first `count` as predicted, but for `self`.
  Pull<double> pull_on(const MovingMass<double>& body, std::size_t self, std::size_t count,
                       double softening) const;

 private:
  Columns all_;
};

/// Bodies on Kepler orbits, each around a centre of its own, for the Wisdom-Holman map.
struct Orbits : Columns {
  enum Column : std::size_t {
    position = 0,
    velocity = 3,
    attraction = 6,  ///< G times the mass of the centre and the body.
    kick = 7,        ///< The acceleration that the orbit leaves out.
    last_kick = 10,
    place = 13,  ///< For planets: the position among the sources.
    tide = 16,   ///< The attraction over the distance cubed, as of the last `kick`.
    columns
  };

  explicit Orbits(std::size_t size) : Columns(columns, size) {}

  /// Moves each along its conic, whatever the time.
  void drift(double dt);
  /// Sets `kick` to the pull of `sources` on a body at the column `at`, less that of its centre,
  /// less `frame`. A source at the very place of a body is taken for the body itself.
  void find_kicks(Column at, std::span<const PointMass<double>> sources, Vector frame);
  /// Adds `kick` to the velocities. Gives whether the change since `last_kick`, over `dt`, has for
  /// any body been more than `share` of its speed.
  bool apply_kicks(double dt, double share);
};

/// One step of one body along a conic, for whatever the vectors cannot take.
void drift_slowly(Vector& position, Vector& velocity, double attraction, double dt);

/// The instants within a step of the Gauss-Legendre method, which lie across the lanes.
constexpr std::size_t stage_count = 8;
using Stages = std::array<double, stage_count>;
using StageVectors = std::array<Stages, 3>;
/// Row j holds what stage j adds to each of the results.
using StageMatrix = std::array<Stages, stage_count>;

struct StagedBody {
  PointMass<double> start;
  /// Offsets from the start keep all their digits, so a close pair's gap does too.
  StageVectors coasting{};  ///< Where it would be without any force.
  StageVectors offset{};
  StageVectors force{};    ///< Its acceleration at each stage.
  StageVectors earlier{};  ///< The same, a round before.
  double strength = 0;     ///< The sum of the sizes of the pulls on it.
};

/// `base + matrix * vectors`, along each axis.
StageVectors combine(const StageMatrix& matrix, const StageVectors& vectors,
                     const StageVectors& base = {});
/// Moves the bodies to where their forces put them, and then finds the forces there. The sources
/// are the bodies themselves, or else others that have been placed.
void iterate_stages(std::span<StagedBody> bodies, std::span<const StagedBody> sources,
                    const StageMatrix& falling, double softening);
/// The greatest change of a force in the last round, as a share of the body's `strength`.
double change_of_forces(std::span<const StagedBody> bodies);

}  // namespace orrery::gravity
