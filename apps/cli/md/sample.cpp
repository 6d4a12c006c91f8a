#include "cli/md/sample.hpp"

#include <orrery/io/state_hash.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/command.hpp"

namespace md {
namespace {

using orrery::Position;
using orrery::io::Atoms;
using orrery::io::InputError;

Position position_of(const std::array<double, 3>& numbers) {
  return {numbers[0], numbers[1], numbers[2]};
}

}  // namespace

Sample::Sample(const std::filesystem::path& path, double cutoff)
    : file_(orrery::io::read_atoms(path)) {
  if (file_.atoms.empty()) throw InputError(path.string() + ": there are no atoms");
  mix(cutoff);
  find_space(path.string());
  atoms_.reserve(file_.atoms.size());
  for (const Atoms::Atom& atom : file_.atoms) {
    atoms_.push_back({.at = position_of(atom.at) - corner_,
                      .velocity = position_of(atom.velocity),
                      .inverse_mass = 1 / atom.mass,
                      .type = atom.type - 1,
                      .image = {atom.image[0], atom.image[1], atom.image[2]}});
    atoms_.back().wrap(space_);
  }
  refuse_overlaps(path.string());
}

/// Pairs of unlike types that the file does not list get geometric means, as in LAMMPS.
void Sample::mix(double cutoff) {
  const int types = file_.types;
  std::vector<std::optional<Atoms::Coefficients>> given(std::size_t{1} * types * types);
  for (const Atoms::Coefficients& pair : file_.coefficients) {
    given[((pair.first - 1) * types) + pair.second - 1] = pair;
    given[((pair.second - 1) * types) + pair.first - 1] = pair;
  }
  const auto listed = [&](int first, int second) {
    Atoms::Coefficients pair = given[(first * types) + second].value_or(Atoms::Coefficients{});
    if (pair.cutoff == 0) pair.cutoff = cutoff;
    return pair;
  };
  mixture_.types = types;
  for (int entry = 0; entry < types * types; ++entry) {
    Atoms::Coefficients pair = listed(entry / types, entry % types);
    if (!given[entry]) {
      const Atoms::Coefficients first = listed(entry / types, entry / types);
      const Atoms::Coefficients second = listed(entry % types, entry % types);
      pair = {.epsilon = std::sqrt(first.epsilon * second.epsilon),
              .sigma = std::sqrt(first.sigma * second.sigma),
              .cutoff = first.cutoff == second.cutoff ? first.cutoff
                                                      : std::sqrt(first.cutoff * second.cutoff)};
    }
    const double sigma2 = pair.sigma * pair.sigma;
    const double sigma6 = sigma2 * sigma2 * sigma2;
    mixture_.laws.push_back(
        {4 * pair.epsilon * sigma6 * sigma6, 4 * pair.epsilon * sigma6, pair.cutoff * pair.cutoff});
    reach_ = std::max(reach_, pair.cutoff);
  }
  if (reach_ != cutoff) {
    cli::warn(
        fmt::format("the file gives pairs their own cutoffs, of up to {}, which count", reach_));
  }
}

/// Along an axis that is not periodic, the space is open, and its box is where the atoms are.
void Sample::find_space(const std::string& name) {
  Position size;
  std::array<orrery::Edge, 3> edges{};
  for (int axis = 0; axis < 3; ++axis) {
    if (file_.box && file_.box->periodic[axis]) {
      edges[axis] = orrery::Edge::periodic;
      corner_[axis] = file_.box->origin[axis];
      size[axis] = file_.box->size[axis];
      if (size[axis] >= reach_) continue;
      throw InputError(fmt::format("{}: the box is {} along {}, which is less than the cutoff, {}",
                                   name, size[axis], "xyz"[axis], reach_));
    }
    const auto along = [axis](const Atoms::Atom& atom) { return atom.at[axis]; };
    const auto [least, most] = std::ranges::minmax(file_.atoms, {}, along);
    edges[axis] = orrery::Edge::open;
    corner_[axis] = along(least) - reach_;
    size[axis] = along(most) + reach_ - corner_[axis];
    if (size[axis] > 0 && size[axis] < 1e12) continue;
    throw InputError(fmt::format("{}: the atoms lie too far out along {}", name, "xyz"[axis]));
  }
  space_ = orrery::Space::box(size, {edges[0], edges[1], edges[2]});
}

void Sample::refuse_overlaps(const std::string& name) const {
  std::vector<std::size_t> order(atoms_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](std::size_t i) {
    return std::tuple(atoms_[i].at.x, atoms_[i].at.y, atoms_[i].at.z);
  };
  std::ranges::stable_sort(order, {}, place);
  const auto twice = std::ranges::adjacent_find(order, {}, place);
  if (twice == order.end()) return;
  throw InputError(
      fmt::format("{}: atoms {} and {} are in one place", name, id_of(twice[0]), id_of(twice[1])));
}

std::string Sample::hash() const {
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(mixture_.laws)));
  for (const Atom& atom : atoms_) {
    const std::array fields{atom.at, atom.velocity, Position{atom.inverse_mass, 1.0 * atom.type},
                            Position{1.0 * atom.image.x, 1.0 * atom.image.y, 1.0 * atom.image.z}};
    hash.add(std::as_bytes(std::span(fields)));
  }
  return hash.text();
}

bool Sample::has_become(std::span<const std::pair<std::uint64_t, Atom>> atoms) const {
  if (atoms.size() != atoms_.size()) return false;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const auto& [index, atom] = atoms[i];
    if (index != i || atom.type != atoms_[i].type || atom.inverse_mass != atoms_[i].inverse_mass)
      return false;
  }
  return true;
}

void Sample::write(const std::filesystem::path& path,
                   std::span<const std::pair<std::uint64_t, Atom>> atoms) const {
  Atoms now = file_;
  for (const auto& [index, atom] : atoms) {
    const Position at = atom.at + corner_;
    now.atoms[index].at = {at.x, at.y, at.z};
    now.atoms[index].velocity = {atom.velocity.x, atom.velocity.y, atom.velocity.z};
    now.atoms[index].image = {atom.image.x, atom.image.y, atom.image.z};
  }
  orrery::io::write_atoms(path, now);
}

}  // namespace md
