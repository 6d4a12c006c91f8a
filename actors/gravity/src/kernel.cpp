#include "kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <tuple>

#include <orrery/workers.hpp>

#include "targets.hpp"

#define HWY_DISABLED_TARGETS ORRERY_NEVER_TARGETED
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it includes this file again.
#include <hwy/highway.h>

#include "pair-inl.hpp"

#ifndef ORRERY_GRAVITY_LOOPS
#define ORRERY_GRAVITY_LOOPS
namespace orrery::gravity {

template <Law L>
struct Loops {
  void (*between)(Party<L> own, Party<L> visitors, typename L::Real softening2) = nullptr;
  void (*within)(Party<L> party, typename L::Real softening2) = nullptr;
};

using AllLoops =
    std::tuple<Loops<Acceleration<double>>, Loops<Acceleration<float>>,
               Loops<AccelerationAndJerk<double>>, Loops<AccelerationAndJerk<float>>, Loops<Depth>>;

}  // namespace orrery::gravity
#endif

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::HWY_NAMESPACE {

/// The loops over pairs. Visitors lie across the lanes, in packets, and each own body in turn (a
/// row) is broadcast and swept along them.
template <Law L>
class Sweep {
 public:
  using Real = typename L::Real;

  static void between(Party<L> own, Party<L> visitors, Real softening2) {
    if (visitors.size() <= few) {
      for (std::size_t row = 0; row < own.size(); ++row) {
        one_by_one(own.part(row, 1), visitors, softening2);
      }
      return;
    }
    for (std::size_t i = 0; i < own.size(); i += tile_rows) {
      for (std::size_t j = 0; j < visitors.size(); j += tile_visitors) {
        tile(own.part(i, std::min(tile_rows, own.size() - i)),
             visitors.part(j, std::min(tile_visitors, visitors.size() - j)), Shape::rectangle,
             softening2);
      }
    }
  }

  static void within(Party<L> party, Real softening2) {
    if (party.size() <= 3 * few) {
      for (std::size_t row = 1; row < party.size(); ++row) {
        one_by_one(party.part(row, 1), party.part(0, row), softening2);
      }
      return;
    }
    for (std::size_t first = 0; first < party.size(); first += tile_visitors) {
      const std::size_t end = std::min(first + tile_visitors, party.size());
      const Party<L> visitors = party.part(first, end - first);
      tile(visitors, visitors, Shape::triangle, softening2);
      between(party.part(end, party.size() - end), visitors, softening2);
    }
  }

 private:
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  using Items = Lanes<typename L::Item, D>;
  using Sums = Lanes<typename L::Sum, D>;
  using ItemFields = std::array<Real, std::tuple_size_v<Items>>;
  using SumFields = std::array<Real, std::tuple_size_v<Sums>>;

  /// In a triangle, each row meets only the bodies before it.
  enum class Shape { rectangle, triangle };

  // The divider is slow, but works beside the multipliers. Of the two packets of doubles in a turn
  // of the loop, one divides and one refines an estimate, which keeps both busy. Floats, and the
  // better estimates of AVX-512, are refined in fewer steps, so there both packets are.
  static constexpr bool cubic = std::same_as<L, Acceleration<Real>>;
  static constexpr bool refines = cubic && HWY_ARCH_X86 && HWY_NATIVE_FMA;
  static constexpr bool refines_all = refines && (sizeof(Real) == 4 || avx512);
  static constexpr std::size_t ways = cubic ? 2 : 1;
  static constexpr std::size_t dividing_ways = refines_all ? 0 : refines ? 1 : ways;
  static constexpr Real gain = refines ? refinement_gain<Real> : 1;

  static constexpr std::size_t lanes = hn::MaxLanes(D());
  static constexpr std::size_t turn = ways * lanes;   // Visitors in one turn of the loop.
  static constexpr std::size_t lookahead = 3 * ways;  // Packets that are read past the last.
  static constexpr std::size_t few = 4;
  static constexpr std::size_t strip_rows = 128;  // One worker's share.
  static constexpr std::size_t tile_rows = 16 * strip_rows;
  // AVX-512 outruns the second-level cache, so its visitors must stay in the first.
  static constexpr std::size_t tile_visitors = avx512 ? 4096 / sizeof(Real) : 1024;

  /// The factor that `add_pair` takes, over `divisor`.
  template <class Vec>
  static HWY_INLINE Vec divided(Vec squared, Vec root, Real divisor) {
    return hn::Set(hn::DFromV<Vec>(), 1 / divisor) / (cubic ? squared * root : root);
  }

  template <class Struct, class Tag>
  static HWY_INLINE Lanes<Struct, Tag> broadcast(Tag d, const Struct& source) {
    Lanes<Struct, Tag> vectors;
    const auto fields = std::bit_cast<std::array<Real, vectors.size()>>(source);
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < vectors.size(); ++i) vectors[i] = hn::Set(d, fields[i]);
    return vectors;
  }

  template <class Vectors>
  static HWY_INLINE typename L::Sum first_lanes(const Vectors& vectors) {
    SumFields fields;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = hn::GetLane(vectors[i]);
    return std::bit_cast<typename L::Sum>(fields);
  }

  /// One body against a few, where packing would cost more than it saves.
  static HWY_INLINE void one_by_one(Party<L> one, Party<L> others, Real softening2) {
    const hn::CappedTag<Real, 1> d;
    const auto a = broadcast(d, one.items[0]);
    auto on_a = broadcast(d, one.sums[0]);
    for (std::size_t j = 0; j < others.size(); ++j) {
      const auto b = broadcast(d, others.items[j]);
      auto on_b = broadcast(d, others.sums[j]);
      const auto squared = squared_distance(a, b, hn::Set(d, softening2));
      add_pair(L(), a, b, divided(squared, hn::Sqrt(squared), 1), on_a, on_b);
      others.sums[j] = first_lanes(on_b);
    }
    one.sums[0] = first_lanes(on_a);
  }

  /// Each strip of rows has sums of its own for the visitors, and these are added in a fixed order.
  static void tile(Party<L> own, Party<L> visitors, Shape shape, Real softening2) {
    const std::size_t packets = (visitors.size() + lanes - 1) / lanes;
    const std::size_t strips = (own.size() + strip_rows - 1) / strip_rows;
    const auto items = hwy::AllocateAligned<Items>(packets + lookahead);
    const auto sums = hwy::AllocateAligned<Sums>(packets * strips);
    if (!items || !sums) throw std::bad_alloc();

    for (std::size_t packet = 0; packet < packets + lookahead; ++packet) {
      items[packet] = pack(visitors, packet * lanes);
    }
    parallel_for(strips, [&](std::size_t first, std::size_t last) HWY_ATTR {
      for (Sums& packet : std::span(&sums[first * packets], (last - first) * packets)) {
        packet = broadcast(D(), typename L::Sum());
      }
      const std::size_t end = std::min(own.size(), last * strip_rows);
      for (std::size_t row = first * strip_rows; row < end; ++row) {
        own.sums[row] += sweep(own.items[row], items.get(), &sums[row / strip_rows * packets],
                               shape == Shape::triangle ? row : visitors.size(), softening2);
      }
    });
    for (std::size_t packet = 0; packet < packets; ++packet) {
      Sums total = sums[packet];
      for (std::size_t strip = 1; strip < strips; ++strip) {
        HWY_UNROLL(8)
        for (std::size_t i = 0; i < total.size(); ++i) {
          total[i] += sums[strip * packets + packet][i];
        }
      }
      unpack(total, visitors, packet * lanes);
    }
  }

  static HWY_INLINE Items pack(Party<L> party, std::size_t first) {
    std::array<std::array<Real, lanes>, std::tuple_size_v<Items>> columns;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const ItemFields fields = first + lane < party.size()
                                    ? std::bit_cast<ItemFields>(party.items[first + lane])
                                    : ItemFields();
      for (std::size_t i = 0; i < fields.size(); ++i) columns[i][lane] = fields[i];
    }
    Items packet;
    for (std::size_t i = 0; i < packet.size(); ++i) packet[i] = hn::LoadU(D(), columns[i].data());
    return packet;
  }

  static HWY_INLINE void unpack(const Sums& packet, Party<L> party, std::size_t first) {
    std::array<std::array<Real, lanes>, std::tuple_size_v<Sums>> columns;
    for (std::size_t i = 0; i < packet.size(); ++i) {
      hn::StoreU(packet[i] * hn::Set(D(), gain), D(), columns[i].data());
    }
    for (std::size_t lane = 0; lane < lanes && first + lane < party.size(); ++lane) {
      SumFields fields;
      for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = columns[i][lane];
      party.sums[first + lane] += std::bit_cast<typename L::Sum>(fields);
    }
  }

  /// A pair's chain of dependent operations is longer than the processor can look ahead. So each
  /// turn of the loop runs four short stages, each on other packets and on what the stage before
  /// it left in the last turn.
  struct Pipeline {
    Items own;
    Sums own_sums;
    V softening2;
    std::array<V, ways> measured;  // r².
    std::array<V, ways> squared;   // The same, a turn later.
    std::array<V, ways> root;      // r where we divide, and otherwise an estimate of 1/r.
    std::array<V, ways> factor;

    HWY_INLINE void measure(std::size_t way, const Items& packet) {
      measured[way] = squared_distance(own, packet, softening2);
    }

    HWY_INLINE void take_root(std::size_t way) {
      squared[way] = measured[way];
      root[way] =
          way < dividing_ways ? hn::Sqrt(squared[way]) : estimate_inverse_root(squared[way]);
    }

    HWY_INLINE void invert(std::size_t way) {
      factor[way] = way < dividing_ways ? divided(squared[way], root[way], gain)
                                        : refined_inverse_cube(squared[way], root[way]);
    }

    HWY_INLINE void add(std::size_t way, const Items& packet, Sums& packet_sums) {
      add_pair(L(), own, packet, factor[way], own_sums, packet_sums);
    }
  };

  /// One row against the first `count` visitors.
  static HWY_INLINE typename L::Sum sweep(const typename L::Item& own,
                                          const Items* HWY_RESTRICT items, Sums* HWY_RESTRICT sums,
                                          std::size_t count, Real softening2) {
    Pipeline pipeline;
    pipeline.own = broadcast(D(), own);
    pipeline.own_sums = broadcast(D(), typename L::Sum());
    pipeline.softening2 = hn::Set(D(), softening2);

    HWY_UNROLL(6)
    for (std::size_t packet = 0; packet < lookahead; ++packet) {
      if (packet >= 2 * ways) pipeline.invert(packet % ways);
      if (packet >= ways) pipeline.take_root(packet % ways);
      pipeline.measure(packet % ways, items[packet]);
    }
    const std::size_t whole = count / turn * ways;
    for (std::size_t packet = 0; packet < whole; packet += ways) {
      HWY_UNROLL(2)
      for (std::size_t way = 0; way < ways; ++way) {
        pipeline.add(way, items[packet + way], sums[packet + way]);
        pipeline.invert(way);
        pipeline.take_root(way);
        pipeline.measure(way, items[packet + way + lookahead]);
      }
    }
    // The factors of the next turn are ready too. Those of the lanes past the end may be anything.
    HWY_UNROLL(2)
    for (std::size_t way = 0; way < ways; ++way) {
      const std::size_t first = (whole + way) * lanes;
      if (first >= count) break;
      pipeline.factor[way] =
          hn::IfThenElseZero(hn::FirstN(D(), count - first), pipeline.factor[way]);
      pipeline.add(way, items[whole + way], sums[whole + way]);
    }

    Sums total;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < total.size(); ++i) {
      total[i] = hn::SumOfLanes(D(), pipeline.own_sums[i]) * hn::Set(D(), gain);
    }
    return first_lanes(total);
  }
};

template <Law... Laws>
constexpr std::tuple<Loops<Laws>...> fill(std::tuple<Loops<Laws>...>) {
  return {Loops<Laws>{&Sweep<Laws>::between, &Sweep<Laws>::within}...};
}

// Highway dispatches only to plain functions, so one of them hands out all the templates.
const AllLoops* all_loops() {
  static constexpr AllLoops loops = fill(AllLoops());
  return &loops;
}

const char* target_name() { return avx512 ? "AVX-512" : hwy::TargetName(HWY_TARGET); }

}  // namespace orrery::gravity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery::gravity {

HWY_EXPORT(all_loops);
HWY_EXPORT(target_name);

template <Law L>
void Kernel<L>::between(Party<L> own, Party<L> visitors) const {
  std::get<Loops<L>>(*HWY_DYNAMIC_DISPATCH(all_loops)())
      .between(own, visitors, static_cast<typename L::Real>(softening * softening));
}

template <Law L>
void Kernel<L>::within(Party<L> party) const {
  std::get<Loops<L>>(*HWY_DYNAMIC_DISPATCH(all_loops)())
      .within(party, static_cast<typename L::Real>(softening * softening));
}

template struct Kernel<Acceleration<double>>;
template struct Kernel<Acceleration<float>>;
template struct Kernel<AccelerationAndJerk<double>>;
template struct Kernel<AccelerationAndJerk<float>>;
template struct Kernel<Depth>;

std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace orrery::gravity
#endif
