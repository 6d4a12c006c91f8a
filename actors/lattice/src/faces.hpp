#pragma once

// The cells beyond a lattice's faces.

#include "blueprint.hpp"
#include "store.hpp"

namespace orrery::detail::lattice {

/// Those beyond fixed faces, which never change.
void fill_fixed_faces(const Blueprint& plan, const Store& store,
                      std::span<const std::size_t> fields);

/// The parts of a box that are within the lattice, cut where the coordinates wrap around.
std::vector<Region> images_in(const Blueprint& plan, const Box& box);

/// The reflecting and prescribed faces. A rule need not be symmetric, so what lies beyond them
/// cannot be computed like the rest of a halo.
class Mirrors {
 public:
  explicit Mirrors(const Blueprint& plan);

  struct Renewal {
    const Store& store;
    std::span<const std::size_t> fields;  ///< All, if a face is prescribed.
    Point shift;                          ///< Of the periodic image.
    std::optional<std::uint64_t> step;    ///< None for terrain, which is only reflected.
  };

  /// Renews whatever the store holds of the reflections of `box`.
  void renew(const Renewal& renewal, const Box& box, int first_axis = 0) const;

 private:
  const Blueprint& plan_;
  std::array<std::function<FaceKernel>, 6> functions_;
};

}  // namespace orrery::detail::lattice
