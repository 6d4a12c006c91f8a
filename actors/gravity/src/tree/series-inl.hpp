// The arithmetic of expansions, with a cell or a body in each lane. Highway includes this file once
// for each instruction set.
#if defined(ORRERY_GRAVITY_SERIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_GRAVITY_SERIES_INL
#undef ORRERY_GRAVITY_SERIES_INL
#else
#define ORRERY_GRAVITY_SERIES_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "tree/branch.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::tree::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<float, most_children>;
using V = hn::Vec<D>;
using Triple = std::array<V, 3>;
constexpr std::size_t lanes = hn::MaxLanes(D());

HWY_INLINE V all(float value) { return hn::Set(D(), value); }

/// The depth of the potential around a sink's centre, and its derivatives up to some degree. Each
/// derivative is times the radius to one less than its degree, which makes it an acceleration.
template <int Degree>
using Series = std::array<V, terms_up_to(Degree)>;

template <std::size_t N>
HWY_INLINE std::array<V, N> powers_of(V base, V first) {
  std::array<V, N> powers;
  powers[0] = first;
  HWY_UNROLL(8)
  for (std::size_t i = 1; i < N; ++i) powers[i] = powers[i - 1] * base;
  return powers;
}

/// For each term n, the sum over m of `inner[m] * whole[n + m]`.
template <int Degree, int Order, Inner Kind, class Terms>
HWY_INLINE Series<Degree> contracted(const Terms& inner, const Series<Order>& whole) {
  Series<Degree> sums;
  HWY_UNROLL(512)
  for (std::size_t i = 0; i < products<Degree, Order, Kind>.size(); ++i) {
    const Product& product = products<Degree, Order, Kind>[i];
    sums[product.outer] = product.inner == 0 ? inner[0] * whole[product.both]
                                             : hn::MulAdd(inner[product.inner], whole[product.both],
                                                          sums[product.outer]);
  }
  return sums;
}

/// The derivatives of the kernel, where the softened distance is 1. Each pass raises the degree by
/// one, starting from the last of the derivatives by r²/2 (McMurchie and Davidson's recurrence).
template <int Order, int Degree = Order>
HWY_INLINE void differentiate(const Triple& direction, Series<Order>& series) {
  constexpr float radial = [] {
    float product = 1;
    for (int k = 0; k < Order - Degree; ++k) product *= static_cast<float>(-1 - (2 * k));
    return product;
  }();
  if constexpr (Degree > 0) differentiate<Order, Degree - 1>(direction, series);
  HWY_UNROLL(128)
  for (std::size_t n = terms_up_to(Degree) - 1; n > 0; --n) {
    const Term& term = terms[n];
    const V along = direction[term.axis];
    const V across = all(static_cast<float>(term.power - 1));
    series[n] = term.power == 1
                    ? along * series[term.lower]
                    : hn::MulAdd(along, series[term.lower], across * series[term.lowest]);
  }
  series[0] = all(radial);
}

/// Adds the field of `cell` to the series of sinks that lie at `gap` from it. `inverse` is that of
/// the softened distance, and 0 in the lanes that are to get nothing.
template <int Degree, int Order, std::size_t N>
HWY_INLINE void add_cell(const Cell& cell, const Triple& gap, V inverse, V sink_radius,
                         std::array<V, N>& series) {
  Series<Order> derivatives;
  differentiate<Order>({gap[0] * inverse, gap[1] * inverse, gap[2] * inverse}, derivatives);

  const auto shrink = powers_of<Order>(all(cell.radius) * inverse, all(1));
  Series<Order - 1> moments;
  HWY_UNROLL(64)
  for (std::size_t m = 0; m < moments.size(); ++m) {
    moments[m] = all(cell.moments[m]) * shrink[terms[m].degree];
  }

  const Series<Degree> sums = contracted<Degree, Order, Inner::moments>(moments, derivatives);
  const auto weights = powers_of<Degree>(sink_radius * inverse, inverse * inverse);
  series[0] = hn::MulAdd(sums[0], inverse, series[0]);
  HWY_UNROLL(128)
  for (std::size_t n = 1; n < sums.size(); ++n) {
    series[n] = hn::MulAdd(sums[n], weights[terms[n].degree - 1], series[n]);
  }
}

/// One sink's series, taken out of its lane.
struct Expansion {
  Place centre;
  float radius = 0;
  std::array<float, local_terms> series{};

  float scale() const { return radius > 0 ? 1 / radius : 0; }
};

/// `parent` around other centres, at `offset` from its own. That and `radius` are in its radii.
template <int Degree, int Order>
HWY_INLINE Series<Degree> shifted(const Expansion& parent, const Triple& offset, V radius) {
  Series<Order> monomials;
  Series<Order> whole;
  monomials[0] = all(1);
  whole[0] = all(0);
  HWY_UNROLL(128)
  for (std::size_t m = 1; m < whole.size(); ++m) {
    const Term& term = terms[m];
    monomials[m] =
        monomials[term.lower] * (offset[term.axis] * all(1 / static_cast<float>(term.power)));
    whole[m] = all(parent.series[m]);
  }
  Series<Degree> series = contracted<Degree, Order, Inner::offsets>(monomials, whole);
  const auto shrink = powers_of<Degree>(radius, all(1));
  series[0] = hn::MulAdd(series[0], all(parent.radius), all(parent.series[0]));
  HWY_UNROLL(128)
  for (std::size_t n = 1; n < series.size(); ++n) series[n] *= shrink[terms[n].degree - 1];
  return series;
}

}  // namespace orrery::gravity::tree::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
