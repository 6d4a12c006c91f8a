#pragma once

// The loops around a user's functions: all of a lattice that is compiled once for each.

#include <orrery/detail/lattice/handle.hpp>
#include <orrery/detail/lattice/terms.hpp>

namespace orrery::detail::lattice {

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

template <class Cell, class Function>
struct FaceLoop {
  using Signature = FaceKernel;
  Function function;

  void operator()(const Box& box, std::uint64_t step, std::byte* cells) const {
    for_each_point(box, [&](Point point) {
      if constexpr (std::invocable<const Function&, Point, std::uint64_t>) {
        pack<Cell>(std::invoke(function, point, step), cells);
      } else {
        pack<Cell>(std::invoke(function, point, step, unpack<Cell>(cells)), cells);
      }
      cells += packed_size<Cell>();
    });
  }
};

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
      std::vector<double> terms(band.cells());
      double* next = terms.data();
      for_each_point(band, [&](Point point) { *next++ = static_cast<double>(value_at(point)); });
      add_terms(total, terms);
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
std::vector<T> unpack_all(Bytes bytes) {
  std::vector<T> values(bytes.size() / packed_size<T>());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = unpack<T>(&bytes[i * packed_size<T>()]);
  }
  return values;
}

template <class T>
Task<std::vector<T>> unpack_all(Task<Packed> reading) {
  const Packed bytes = co_await reading;
  co_return unpack_all<T>(bytes);
}

template <class T>
Task<std::vector<std::vector<T>>> unpack_each(Task<std::vector<Packed>> reading) {
  const std::vector<Packed> all = co_await reading;
  std::vector<std::vector<T>> values;
  values.reserve(all.size());
  for (const Packed& bytes : all) values.push_back(unpack_all<T>(bytes));
  co_return values;
}

/// Throws `std::invalid_argument` if it is too large.
FaceFunction face_function(const PackedKernel<FaceKernel>& kernel);

/// Converts to the boundary of one face, or of all.
template <class Function>
struct Prescription {
  explicit Prescription(Function given) : function(std::move(given)) {}

  template <class Cell>
  operator Boundary<Cell>() const {
    static_assert(std::is_invocable_r_v<Cell, Function, Point, std::uint64_t> ||
                      std::is_invocable_r_v<Cell, Function, Point, std::uint64_t, const Cell&>,
                  "orrery: a boundary's function takes a Point, a step, and perhaps a cell, and "
                  "gives a cell.");
    return {BoundaryKind::prescribed, Cell{},
            face_function(pack_kernel<FaceLoop<Cell, Function>>(function))};
  }
  template <class Cell>
  operator Boundaries<Cell>() const {
    const Boundary<Cell> face = *this;
    return {face, face, face, face, face, face};
  }

  Function function;
};

}  // namespace orrery::detail::lattice
