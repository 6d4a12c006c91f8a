#pragma once

// The loops around a user's functions: all of a lattice that is compiled once for each.

#include <orrery/detail/lattice/handle.hpp>
#include <orrery/exact_sum.hpp>

// A fused multiply-add rounds differently, and g++ may use it in a loop's vector part but not in
// its remainder, so that the bits would depend on the tiles. Clang decides before it vectorises.
#ifdef __clang__
#define ORRERY_STENCIL_LOOP [[gnu::flatten]]
#define ORRERY_INDEPENDENT_CELLS _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"  // Not every rule can be vectorised.
#else
#define ORRERY_STENCIL_LOOP \
  [[gnu::flatten, gnu::optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")]]
#define ORRERY_INDEPENDENT_CELLS _Pragma("GCC ivdep")
#endif

#ifndef __x86_64__
#define ORRERY_256_BITS
#define ORRERY_512_BITS
#elif defined(__clang__)  // Its AVX-512 always fuses, and the bits would depend on the CPU.
#define ORRERY_256_BITS [[gnu::target("avx2")]]
#define ORRERY_512_BITS [[gnu::target("avx2")]]
#else
#define ORRERY_256_BITS [[gnu::target("avx2")]]
#define ORRERY_512_BITS \
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,prefer-vector-width=512")]]
#endif

namespace orrery::detail::lattice {

/// The widest vectors of this CPU that there is a loop for.
int vector_bits();

template <class Cell, class Terrain, class Rule>
struct StencilLoop {
  using Signature = StencilKernel;
  Rule rule;
  int bits = vector_bits();

  using Notes = CellNotes<Cell>;
  using Flag = typename Notes::Flag;

  bool operator()(const StencilWork& work) const {
    if (work.checked) return run_checked(work);
    if (bits == 512) return run_512(work);
    return bits == 256 ? run_256(work) : run_128(work);
  }

  ORRERY_STENCIL_LOOP ORRERY_512_BITS bool run_512(const StencilWork& work) const {
    return run<false>(work);
  }
  ORRERY_STENCIL_LOOP ORRERY_256_BITS bool run_256(const StencilWork& work) const {
    return run<false>(work);
  }
  ORRERY_STENCIL_LOOP bool run_128(const StencilWork& work) const { return run<false>(work); }
  ORRERY_STENCIL_LOOP bool run_checked(const StencilWork& work) const { return run<true>(work); }

  template <bool Checked>
  [[gnu::always_inline]] bool run(const StencilWork& shared) const {
    // Copies, which the compiler can tell that no store to a cell changes.
    constexpr bool small = std::is_trivially_copyable_v<Rule> && sizeof(Rule) <= 256;
    const std::conditional_t<small, Rule, const Rule&> apply = rule;
    const StencilWork work = shared;
    const Point size = work.box.size();
    Flag strayed = 0;
    for (int z = 0; z < size.z; ++z) {
      int y = 0;
      // Two rows at once share their loads. Larger cells would run out of registers.
      if constexpr (!Checked && packed_size<Cell>() <= 8) {
        for (; y + 1 < size.y; y += 2) strayed |= run_two_rows(apply, work, y, z);
      }
      for (; y < size.y; ++y) {
        // Counted, not ORed: g++ takes a sum of one constant out of the loop, but not that.
        Flag in_row = 0;
        ORRERY_INDEPENDENT_CELLS
        for (int x = 0; x < size.x; ++x) {
          Notes notes;
          const Cell cell = apply(View<Cell, Terrain>(work, {x, y, z}, Checked, notes));
          work.out.moved(x, y, z).store(cell);
          in_row += notes.strayed;
        }
        strayed |= in_row;
      }
    }
    return strayed == 0;
  }

  [[gnu::always_inline]] static Flag run_two_rows(const Rule& apply, StencilWork work, int y,
                                                  int z) {
    work.box = work.box.moved({0, y, z});
    work.in = work.in.moved(0, y, z);
    work.out = work.out.moved(0, y, z);
    work.terrain = work.terrain.moved(0, y, z);
    const int width = work.box.size().x;
    Flag strayed = 0;
    ORRERY_INDEPENDENT_CELLS
    for (int x = 0; x < width; ++x) {
      Notes above;
      Notes below;
      const Cell upper = apply(View<Cell, Terrain>(work, {x, 0, 0}, false, above));
      const Cell lower = apply(View<Cell, Terrain>(work, {x, 1, 0}, false, below));
      work.out.moved(x, 0, 0).store(upper);
      work.out.moved(x, 1, 0).store(lower);
      strayed += above.strayed | below.strayed;
    }
    return strayed;
  }
};

template <class Cell, class Terrain, class Rule>
struct PatchCall {
  using Signature = StencilKernel;
  Rule rule;

  bool operator()(const StencilWork& work) const {
    rule.update(Patch<Cell, Terrain>(work));
    return true;
  }
};

template <class Cell>
struct ProxelTraits {
  static constexpr std::size_t message_size = 0;
  static constexpr std::size_t message_count = 0;
};

template <class State, class M, std::size_t Neighbours>
struct ProxelTraits<Proxel<State, M, Neighbours>> {
  using Message = M;
  using Seen = Inbox<State, M, Neighbours>;
  static constexpr std::size_t message_size = packed_size<M>();
  static constexpr std::size_t message_count = Neighbours;
};

template <class Cell, class Rule>
struct MessageLoop {
  using Signature = MessageKernel;
  using Traits = ProxelTraits<Cell>;
  Rule rule;

  [[gnu::flatten]] void operator()(const MessageWork& work) const {
    for_each_point({{}, work.box.size()}, [&](Point offset) {
      const auto send = [&](const Cell& proxel) {
        std::uint32_t random_calls = 0;
        const typename Traits::Message message = rule.message(typename Traits::Seen(
            proxel, *work.world, work.box.begin + offset, work.to, work.step, random_calls));
        pack(message, work.messages + offset_of(offset, work.message_strides));
      };
      const std::byte* const bytes = work.proxels + offset_of(offset, work.proxel_strides);
      if constexpr (packed_size<Cell>() == sizeof(Cell)) {
        send(*reinterpret_cast<const Cell*>(bytes));
      } else {
        send(unpack<Cell>(bytes));
      }
    });
  }
};

template <class Cell, class Function>
struct FillLoop {
  using Signature = FillKernel;
  Function function;

  void operator()(const Box& box, std::byte* cells) const {
    for_each_point(box, [&](Point point) {
      pack<Cell>(function(point), cells);
      cells += packed_size<Cell>();
    });
  }
};

/// Calls a function of a cell, or of a cell and its position.
template <class Function, class Cell>
auto measure(const Function& function, const Cell& cell, Point point) {
  if constexpr (std::invocable<const Function&, const Cell&, Point>) {
    return std::invoke(function, cell, point);
  } else {
    return std::invoke(function, cell);
  }
}

/// Floating-point numbers are added exactly, and rounded once.
template <std::floating_point Value>
struct ExactReduction {
  using Result = SumOf<Value>;
  using Partial = ExactSum;
  static constexpr bool any_order = true;

  static Result end(const ExactSum& total) { return total.value(); }
};

template <class Value, class Operation>
struct CellReduction : std::type_identity<Reduction<Value, Operation>> {};
template <std::floating_point Value>
struct CellReduction<Value, Sum> : std::type_identity<ExactReduction<Value>> {};

/// Reduces along a tree over the cells' indices, whatever the tiles, unless the order is of no
/// matter. Results travel as the encoded subtrees of some cells.
template <class Cell, class Function, class Operation>
struct FoldLoop {
  using Signature = FoldKernel;
  using Value = decltype(measure(std::declval<Function>(), Cell{}, {}));
  using Steps = typename CellReduction<Value, Operation>::type;
  using Fold = TreeFold<typename Steps::Partial, Operation, Steps::any_order>;
  using Trees = typename Fold::Trees;
  Function function;
  Operation operation;

  Packed operator()(const Extent& extent, const BandSource& for_each_band) const {
    Fold fold(operation);
    for_each_band(
        [&](const Box& band, Bytes cells) { add_band(fold, extent, band, cells.data()); });
    return encoded(fold.take());
  }

  void add_band(Fold& fold, const Extent& extent, const Box& band, const std::byte* cells) const {
    const auto value_at = [&](Point point) {
      const Cell cell = unpack<Cell>(std::exchange(cells, cells + packed_size<Cell>()));
      return measure(function, cell, point);
    };
    if constexpr (std::same_as<typename Steps::Partial, ExactSum> && Steps::any_order) {
      ExactSum total;
      for_each_point(band, [&](Point point) { total += static_cast<double>(value_at(point)); });
      fold.add({.value = total});
    } else if constexpr (Steps::any_order) {
      typename Steps::Partial total = Steps::begin(value_at(band.begin));
      for_each_point(band, [&](Point point) {
        if (point != band.begin) total = operation(total, Steps::begin(value_at(point)));
      });
      fold.add({.value = total});
    } else {
      for_each_point({band.begin, {band.begin.x + 1, band.end.y, band.end.z}}, [&](Point row) {
        fold.add_run(extent.index_of(row), band.size().x,
                     [&] { return Steps::begin(value_at({row.x++, row.y, row.z})); });
      });
    }
  }

  static Task<typename Steps::Result> finish(Task<std::vector<Packed>> folding, Operation combine) {
    const std::vector<Packed> tiles = co_await folding;
    Trees trees;
    for (const Packed& tile : tiles)
      std::ranges::move(decode<Trees>(tile), std::back_inserter(trees));
    co_return Steps::end(Fold(combine).finish(std::move(trees)));
  }
};

template <class Loop, class... Functions>
std::function<typename Loop::Signature> open_kernel(Bytes bytes) {
  return std::apply([](const auto&... each) { return Loop{each.get()...}; },
                    decode<std::tuple<Portable<Functions>...>>(bytes));
}

/// Wraps up the functions that a `Loop` is made of.
template <class Loop, class... Functions>
PackedKernel<typename Loop::Signature> pack_kernel(Functions... functions) {
  if constexpr ((must_be_portable<Functions>() && ...)) {
    return {CodePointer(&open_kernel<Loop, Functions...>),
            encoded(std::tuple<Portable<Functions>...>(std::move(functions)...))};
  } else {
    return {};
  }
}

template <class Cell, class Function>
Projection projection(Function function) {
  using Value = std::remove_cvref_t<std::invoke_result_t<Function&, const Cell&>>;
  return {format_of<Value>(), [function](Bytes cells) {
            const std::size_t count = cells.size() / packed_size<Cell>();
            Packed values(count * packed_size<Value>());
            for (std::size_t i = 0; i < count; ++i) {
              pack<Value>(std::invoke(function, unpack<Cell>(&cells[i * packed_size<Cell>()])),
                          &values[i * packed_size<Value>()]);
            }
            return values;
          }};
}

template <class T>
Task<std::vector<T>> unpack_all(Task<Packed> reading) {
  const Packed bytes = co_await reading;
  std::vector<T> values(bytes.size() / packed_size<T>());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = unpack<T>(&bytes[i * packed_size<T>()]);
  }
  co_return values;
}

}  // namespace orrery::detail::lattice

#ifdef __clang__
#pragma clang diagnostic pop
#endif
#undef ORRERY_STENCIL_LOOP
#undef ORRERY_INDEPENDENT_CELLS
#undef ORRERY_256_BITS
#undef ORRERY_512_BITS
