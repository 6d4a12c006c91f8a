// Neighbours are counted by adders made of bitwise operations, for all the cells of a vector at
// once. Going down a column, each row's sums serve three times.

#include "cli/life/generation.hpp"

// Vectors whose size is known only at run time cannot be members.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cli/life/generation.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it includes this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace life::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Patch = orrery::Patch<std::uint64_t>;

/// A count from 0 to 3 for each cell.
template <class V>
struct Count {
  V ones;
  V twos;
};

// Functions of three bits, for `apply`.
struct Odd {
  static constexpr auto of(auto a, auto b, auto c) { return a ^ b ^ c; }
};
struct Majority {
  static constexpr auto of(auto a, auto b, auto c) { return (a & b) | ((a ^ b) & c); }
};
struct Choice {
  static constexpr auto of(auto bits, auto clear, auto set) {
    return clear ^ (bits & (clear ^ set));
  }
};
struct EitherAnd {
  static constexpr auto of(auto a, auto b, auto c) { return (a | b) & c; }
};
/// Whether `a + b + 2 * c` is 1.
struct SumIsOne {
  static constexpr auto of(auto a, auto b, auto c) { return ((a ^ b) | c) ^ c; }
};
/// Whether it is 2.
struct SumIsTwo {
  static constexpr auto of(auto a, auto b, auto c) { return (a ^ c) & (b ^ c); }
};

/// AVX-512 takes any such function's truth table in one instruction, which compilers often miss.
template <class Function, class V>
HWY_INLINE V apply(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  [[maybe_unused]] constexpr int table = Function::of(0xF0, 0xCC, 0xAA);
  if constexpr (sizeof(V) == 64) {
    return {_mm512_ternarylogic_epi64(a.raw, b.raw, c.raw, table)};
  } else if constexpr (sizeof(V) == 32) {
    return {_mm256_ternarylogic_epi64(a.raw, b.raw, c.raw, table)};
  }
#endif
  return Function::of(a, b, c);
}

template <class V>
HWY_INLINE Count<V> add(V a, V b, V c) {
  return {apply<Odd>(a, b, c), apply<Majority>(a, b, c)};
}

template <class V>
HWY_INLINE V choose(V bits, V clear, V set) {
  return apply<Choice>(bits, clear, set);
}

template <class V>
struct Row {
  V alive;
  Count<V> beside;  ///< The left and the right neighbour.
  Count<V> three;   ///< Those and the cell.
};

/// With the cell itself, its nine have to hold three; or four, if it is alive.
template <class V>
HWY_INLINE V conway(Count<V> above, const Row<V>& row, Count<V> below) {
  const Count<V> low = add(above.ones, below.ones, row.three.ones);
  const Count<V> high = add(above.twos, below.twos, row.three.twos);
  const V three_or_four = choose(low.ones, apply<SumIsTwo>(low.twos, high.ones, high.twos),
                                 apply<SumIsOne>(low.twos, high.ones, high.twos));
  return apply<EitherAnd>(low.ones, row.alive, three_or_four);
}

template <class D, class V>
HWY_INLINE V any_rule(D d, Rule rule, Count<V> above, const Row<V>& row, Count<V> below) {
  const Count<V> low = add(above.ones, below.ones, row.beside.ones);
  const Count<V> high = add(above.twos, below.twos, row.beside.twos);
  const V twos = low.twos ^ high.ones;
  const V carry = low.twos & high.ones;
  V fate[9];
  for (unsigned count = 0; count < 9; ++count) {
    fate[count] = choose(row.alive, hn::Set(d, 0 - std::uint64_t{rule.birth >> count & 1U}),
                         hn::Set(d, 0 - std::uint64_t{rule.survival >> count & 1U}));
  }
  const V few =
      choose(twos, choose(low.ones, fate[0], fate[1]), choose(low.ones, fate[2], fate[3]));
  const V many =
      choose(twos, choose(low.ones, fate[4], fate[5]), choose(low.ones, fate[6], fate[7]));
  return choose(carry & high.twos, choose(carry ^ high.twos, few, many), fate[8]);
}

template <class D, class V>
HWY_INLINE Row<V> load_row(D d, const std::uint64_t* words, V left_top, V own_top) {
  V alive = hn::LoadU(d, words);  // If it is const, g++ 12 keeps a copy on the stack.
  const V left = hn::ShiftLeft<1>(alive) | (hn::LoadU(d, words - 1) >> left_top);
  const V right = hn::ShiftRight<1>(alive) | (hn::LoadU(d, words + 1) << own_top);
  return {alive, {left ^ right, left & right}, add(left, right, alive)};
}

template <bool Conway, class D>
HWY_INLINE void update_rows(D d, const Generation& generation, const Patch& patch, int top,
                            int bottom, int first, int end) {
  using V = hn::Vec<D>;
  const Rule rule = generation.rule;
  const V usual_top = hn::Set(d, generation.packing.word_cells - 1);
  const V last_top = hn::Set(d, generation.packing.last_word_cells() - 1);
  const V last_word = hn::Set(d, generation.packing.words() - 1);
  const auto in = patch.in();
  const auto out = patch.out();
  const int lanes = static_cast<int>(hn::Lanes(d));
  for (int next = first; next < end; next += lanes) {
    const int x = std::min(next, end - lanes);  // The last vector overlaps the one before.
    const V column = hn::Iota(d, patch.box().begin.x + x);
    const V own_top = hn::IfThenElse(column == last_word, last_top, usual_top);
    const V left_top = hn::IfThenElse(column == hn::Zero(d), last_top, usual_top);
    const V used = hn::Not(hn::Set(d, ~std::uint64_t{1}) << own_top);
    const bool all_used = hn::AllTrue(d, own_top == hn::Set(d, 63));

    Count<V> above = load_row(d, in.row(top - 1) + x, left_top, own_top).three;
    Row<V> row = load_row(d, in.row(top) + x, left_top, own_top);
#pragma GCC unroll 2
    for (int y = top; y < bottom; ++y) {
      const Row<V> below = load_row(d, in.row(y + 1) + x, left_top, own_top);
      const V alive =
          Conway ? conway(above, row, below.three) : any_rule(d, rule, above, row, below.three);
      hn::StoreU(all_used ? alive : alive & used, d, out.row(y) + x);
      above = row.three;
      row = below;
    }
  }
}

template <bool Conway>
void update_patch(const Generation& generation, const Patch& patch) {
  constexpr int rows_in_cache = 64;
  const hn::ScalableTag<std::uint64_t> vector;
  const hn::Half<decltype(vector)> half;
  const orrery::Point size = patch.box().size();
  const int lanes = static_cast<int>(hn::Lanes(vector));
  const int tail = size.x % lanes <= lanes / 2 ? size.x % lanes : 0;
  for (int top = 0; top < size.y; top += rows_in_cache) {
    const int bottom = std::min(top + rows_in_cache, size.y);
    if (size.x >= lanes) {
      update_rows<Conway>(vector, generation, patch, top, bottom, 0, size.x - tail);
      update_rows<Conway>(half, generation, patch, top, bottom, size.x - tail, size.x);
    } else {
      update_rows<Conway>(hn::CappedTag<std::uint64_t, 1>(), generation, patch, top, bottom, 0,
                          size.x);
    }
  }
}

void next_generation(const Generation& generation, const Patch& patch) {
  generation.rule == Rule{} ? update_patch<true>(generation, patch)
                            : update_patch<false>(generation, patch);
}

}  // namespace life::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace life {

HWY_EXPORT(next_generation);

void Generation::update(const orrery::Patch<std::uint64_t>& patch) const {
  HWY_DYNAMIC_DISPATCH(next_generation)(*this, patch);
}

}  // namespace life
#endif
