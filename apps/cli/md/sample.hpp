#pragma once

#include <orrery/io/atoms.hpp>

#include <span>

#include "cli/md/model.hpp"

namespace md {

/// A file's atoms, as the model has them.
class Sample {
 public:
  /// `cutoff` is that of the pairs for which the file gives none. Throws an `InputError`.
  Sample(const std::filesystem::path& path, double cutoff);

  const orrery::Space& space() const { return space_; }
  /// In the order of the file's ids, and seen from the corner of the box.
  const std::vector<Atom>& atoms() const { return atoms_; }
  std::uint64_t id_of(std::size_t index) const { return file_.atoms[index].id; }
  const Mixture& mixture() const { return mixture_; }
  /// The longest cutoff.
  double reach() const { return reach_; }
  /// Of all that a run depends on.
  std::string hash() const;

  /// Whether these are the file's atoms, each once and in order, wherever they have moved.
  bool has_become(std::span<const std::pair<std::uint64_t, Atom>> atoms) const;
  /// Writes these atoms with the file's own box, ids and species.
  void write(const std::filesystem::path& path,
             std::span<const std::pair<std::uint64_t, Atom>> atoms) const;

 private:
  void mix(double cutoff);
  void find_space(const std::string& name);
  void refuse_overlaps(const std::string& name) const;

  orrery::io::Atoms file_;
  Mixture mixture_;
  double reach_ = 0;
  orrery::Space space_;
  orrery::Position corner_;
  std::vector<Atom> atoms_;
};

}  // namespace md
