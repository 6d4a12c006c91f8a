// Which sources a series will do for, and lists of them. Highway includes this file once for each
// instruction set.
#if defined(ORRERY_GRAVITY_CANDIDATES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORRERY_GRAVITY_CANDIDATES_INL
#undef ORRERY_GRAVITY_CANDIDATES_INL
#else
#define ORRERY_GRAVITY_CANDIDATES_INL
#endif

#include <hwy/highway.h>

#include <cmath>
#include <span>
#include <vector>

#include "tree/series-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::tree::HWY_NAMESPACE {

/// The error that one interaction may have, as a share of a sink's pull. A body's error is the
/// sum of hundreds, and of more the smaller each has to be. The numbers are fitted so that a
/// Plummer sphere ends at 0.7 of what is asked for.
template <int Order>
float tolerance_for(double error) {
  return static_cast<float>(error * (Order == order ? 0.095 * std::pow(error / 3e-4, 0.3)
                                                    : 0.18 * std::pow(error / 5e-3, 0.4)));
}

/// In which lanes a series will do for a cell: one of the full order, and one of an order less.
struct Verdict {
  hn::Mask<D> is_far;
  hn::Mask<D> is_farther;
};

/// For sinks of some radius, at a squared distance. The error is about the first term that is left
/// out, plus rounding, and grows without bound as the two cells come to touch.
template <int Order>
HWY_INLINE Verdict judge(const Cell& cell, V squared, V sink_radius, V allowed_error) {
  const V inverse = hn::ApproximateReciprocalSqrt(squared);
  const V source = all(cell.spread) * inverse;
  const V sink = sink_radius * inverse;
  const V both = source + sink;
  // The terms that mix the two are small, since a round source has no moments that matter.
  const V angle2 = hn::MulAdd(source, source, sink * sink);
  const std::array<V, 3> powers{angle2 * both, angle2 * angle2, angle2 * angle2 * both};
  const V pull = all(cell.mass()) * inverse * inverse;
  // Bodies on a cell's rim hardly show in its spread, so less is allowed on the last tenth of the
  // way to touching. That ends short by more than the error of `inverse`, or a sink on the rim
  // could pass for far from the very cell that holds it.
  const V touching = hn::MulAdd(all(cell.radius), inverse, sink);
  const V room = hn::Min(hn::NegMulAdd(touching, all(10), all(9.9F)), all(1));
  const V allowed = hn::NegMulAdd(allowed_error, both * both, allowed_error) * (room * room);
  return {hn::And(all(0) < room, (powers[Order - 3] + all(1e-8F)) * pull < allowed),
          powers[Order - 4] * pull * all(2) < allowed};
}

using Bits = unsigned;  ///< One for each lane.

HWY_INLINE Bits bits_of(hn::Mask<D> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(D(), mask, bytes.data());
  return bytes[0];
}

HWY_INLINE hn::Mask<D> mask_of(Bits bits) {
  const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(bits)};
  return hn::LoadMaskBits(D(), bytes.data());
}

/// A cell, and the branch that holds its children or bodies, which is null in the crown.
struct Source {
  const Cell* cell = nullptr;
  const Branch* branch = nullptr;
};

struct Candidate {
  Source source;
  Bits sinks = 0;
};

/// Whether a source joins a list is as good as random, so it is written there in any case, and
/// then counted or not.
class List {
 public:
  std::size_t size() const { return size_; }
  std::span<const Candidate> items() const { return {room_.data(), size_}; }
  void clear(std::size_t kept = 0) { size_ = kept; }

  HWY_INLINE void add_if(bool is_wanted, Source source, Bits sinks) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    room_[size_].source = source;
    room_[size_].sinks = sinks;
    size_ += is_wanted ? 1 : 0;
  }

 private:
  HWY_NOINLINE void grow() {
    capacity_ = (2 * capacity_) + 256;
    room_.resize(capacity_);
  }

  std::vector<Candidate> room_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

}  // namespace orrery::gravity::tree::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
