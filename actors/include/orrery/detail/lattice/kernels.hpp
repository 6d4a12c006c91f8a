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

  void operator()(const StencilWork& work) const {
    if (work.checked) {
      run_checked(work);
    } else if (bits == 512) {
      run_512(work);
    } else if (bits == 256) {
      run_256(work);
    } else {
      run_128(work);
    }
  }

  ORRERY_STENCIL_LOOP ORRERY_512_BITS void run_512(const StencilWork& work) const {
    run<false>(work);
  }
  ORRERY_STENCIL_LOOP ORRERY_256_BITS void run_256(const StencilWork& work) const {
    run<false>(work);
  }
  ORRERY_STENCIL_LOOP void run_128(const StencilWork& work) const { run<false>(work); }
  ORRERY_STENCIL_LOOP void run_checked(const StencilWork& work) const { run<true>(work); }

  template <bool Checked>
  [[gnu::always_inline]] void run(const StencilWork& shared) const {
    // Copies, which the compiler can tell that no store to a cell changes.
    constexpr bool small = std::is_trivially_copyable_v<Rule> && sizeof(Rule) <= 256;
    const std::conditional_t<small, Rule, const Rule&> apply = rule;
    const StencilWork work = shared;
    const Point size = work.box.size();
    for (int z = 0; z < size.z; ++z) {
      int y = 0;
      // Two rows at once share their loads. Larger cells would run out of registers.
      if constexpr (!Checked && packed_size<Cell>() <= 8) {
        for (; y + 1 < size.y; y += 2) run_two_rows(apply, work, y, z);
      }
      for (; y < size.y; ++y) {
        ORRERY_INDEPENDENT_CELLS
        for (int x = 0; x < size.x; ++x) {
          const Cell cell = apply(View<Cell, Terrain>(work, {x, y, z}, Checked));
          work.out.moved(x, y, z).store(cell);
        }
      }
    }
  }

  [[gnu::always_inline]] static void run_two_rows(const Rule& apply, StencilWork work, int y,
                                                  int z) {
    work.box = work.box.moved({0, y, z});
    work.in = work.in.moved(0, y, z);
    work.out = work.out.moved(0, y, z);
    work.terrain = work.terrain.moved(0, y, z);
    const int width = work.box.size().x;
    ORRERY_INDEPENDENT_CELLS
    for (int x = 0; x < width; ++x) {
      const Cell upper = apply(View<Cell, Terrain>(work, {x, 0, 0}, false));
      const Cell lower = apply(View<Cell, Terrain>(work, {x, 1, 0}, false));
      work.out.moved(x, 0, 0).store(upper);
      work.out.moved(x, 1, 0).store(lower);
    }
  }
};

template <class Cell, class Terrain, class Rule>
struct PatchCall {
  using Signature = StencilKernel;
  Rule rule;

  void operator()(const StencilWork& work) const { rule.update(Patch<Cell, Terrain>(work)); }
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
        const typename Traits::Message message = rule.message(typename Traits::Seen(
            proxel, *work.world, work.box.begin + offset, work.to, work.step));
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

template <class Cell, class Function, class Operation>
struct FoldLoop {
  using Signature = FoldKernel;
  using Value = decltype(measure(std::declval<Function>(), Cell{}, {}));
  static constexpr bool exact = std::floating_point<Value> && std::same_as<Operation, Sum>;
  using Total = std::conditional_t<exact, ExactSum, Value>;
  Function function;
  Operation operation;

  Packed operator()(const Box& box, Bytes cells) const {
    Total total{};
    const std::byte* next = cells.data();
    for_each_point(box, [&](Point point) {
      Value value = measure(function, unpack<Cell>(next), point);
      if constexpr (exact) {
        total += value;
      } else {
        total = next == cells.data() ? std::move(value) : operation(total, value);
      }
      next += packed_size<Cell>();
    });
    return encoded(total);
  }

  static Task<Value> finish(Task<Packed> folding) {
    const Packed bytes = co_await folding;
    if constexpr (exact) {
      co_return static_cast<Value>(decode<ExactSum>(bytes).value());
    } else {
      co_return decode<Value>(bytes);
    }
  }
};

template <class Total, class Operation>
struct MergeCall {
  using Signature = MergeKernel;
  Operation operation;

  Packed operator()(Bytes left, Bytes right) const {
    return encoded<Total>(operation(decode<Total>(left), decode<Total>(right)));
  }
};

template <class Loop, class... Functions>
std::function<typename Loop::Signature> open_parcel(Bytes bytes) {
  return std::apply([](const auto&... each) { return Loop{each.get()...}; },
                    decode<std::tuple<Portable<Functions>...>>(bytes));
}

/// Wraps up the functions that a `Loop` is made of.
template <class Loop, class... Functions>
Parcel<typename Loop::Signature> parcel(Functions... functions) {
  if constexpr ((must_be_portable<Functions>() && ...)) {
    return {CodePointer(&open_parcel<Loop, Functions...>),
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
