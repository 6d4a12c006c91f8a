#pragma once

// The bookkeeping of Taylor series in x, y and z, as tables that the compiler unrolls.
//
// The terms are those of Plummer's 1/sqrt(r² + ε²) itself. It is not harmonic, so none can be left
// out, but the series then converges out to sqrt(r² + ε²): softening makes the tree cheaper.

#include <array>
#include <cstddef>

namespace orrery::gravity::tree {

/// The highest derivative of the kernel that any walk uses.
constexpr int order = 5;

constexpr std::size_t terms_up_to(int degree) {
  return static_cast<std::size_t>((degree + 1) * (degree + 2) * (degree + 3) / 6);
}

constexpr std::size_t local_terms = terms_up_to(order);
/// A moment of the full order would change only the potential.
constexpr std::size_t moment_terms = terms_up_to(order - 1);

using Powers = std::array<int, 3>;

/// Terms are numbered by rising degree: 1, x, y, z, xx, xy, xz, yy and so on.
constexpr std::size_t index_of(Powers powers) {
  const int rest = powers[1] + powers[2];
  return terms_up_to(powers[0] + rest - 1) + (rest * (rest + 1) / 2) + powers[2];
}

/// How a term follows from those of lower degree.
struct Term {
  Powers powers{};
  int degree = 0;
  std::size_t axis = 0;    ///< That of its lowest power above 0.
  int power = 0;           ///< Along that axis.
  std::size_t lower = 0;   ///< The term with one power less along it.
  std::size_t lowest = 0;  ///< With two less, if there are two.
};

constexpr Term term_of(Powers powers) {
  Term term{powers, powers[0] + powers[1] + powers[2]};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (powers[axis] == 0 || (term.power > 0 && powers[axis] >= term.power)) continue;
    term.axis = axis;
    term.power = powers[axis];
  }
  if (--powers[term.axis] >= 0) term.lower = index_of(powers);
  if (--powers[term.axis] >= 0) term.lowest = index_of(powers);
  return term;
}

inline constexpr std::array<Term, local_terms> terms = [] {
  std::array<Term, local_terms> all;
  for (int x = 0; x <= order; ++x) {
    for (int y = 0; x + y <= order; ++y) {
      for (int z = 0; x + y + z <= order; ++z) all[index_of({x, y, z})] = term_of({x, y, z});
    }
  }
  return all;
}();

/// Two terms, and their product.
struct Product {
  std::size_t outer = 0;
  std::size_t inner = 0;
  std::size_t both = 0;
};

/// Moments are taken about the centre of mass, and so have no dipole.
enum class Inner { moments, offsets };

template <class Take>
constexpr void for_each_product(int outer_degree, int total_degree, Inner inner, Take take) {
  for (std::size_t n = 0; n < terms_up_to(outer_degree); ++n) {
    for (std::size_t m = 0; m < terms_up_to(total_degree - terms[n].degree); ++m) {
      if (inner == Inner::moments && (terms[m].degree == 1 || terms[m].degree == total_degree))
        continue;
      const Powers& a = terms[n].powers;
      const Powers& b = terms[m].powers;
      take(Product{n, m, index_of({a[0] + b[0], a[1] + b[1], a[2] + b[2]})});
    }
  }
}

/// By `outer`, and then by `inner`.
// NOLINTBEGIN(modernize-avoid-c-style-cast): it takes a template's enum argument for one.
template <int OuterDegree, int TotalDegree, Inner Kind>
inline constexpr auto products = [] {
  constexpr std::size_t count = [] {
    std::size_t seen = 0;
    for_each_product(OuterDegree, TotalDegree, Kind, [&](Product /*product*/) { ++seen; });
    return seen;
  }();
  std::array<Product, count> all;
  std::size_t next = 0;
  for_each_product(OuterDegree, TotalDegree, Kind, [&](Product product) { all[next++] = product; });
  return all;
}();
// NOLINTEND(modernize-avoid-c-style-cast)

}  // namespace orrery::gravity::tree
