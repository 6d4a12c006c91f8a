#include <orrery/lattice/any_lattice.hpp>

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <mutex>
#include <unordered_map>

#include "runs.hpp"

namespace python {
namespace {

using orrery::AnyLattice;
using orrery::AnyPatch;

/// A rule that Numba has compiled in this process. It takes the words that `Rule` lays out.
struct Kernel {
  int (*run)(const std::int64_t* words) = nullptr;
  /// Python's own way into the same code, from which an exception can leave. Never released.
  nb::handle explain;
};

/// Each process compiles its own, at another address, so a rule travels as its name.
class Kernels {
 public:
  static Kernels& all() {
    static Kernels own;
    return own;
  }

  void add(const std::string& name, Kernel kernel) {
    const std::scoped_lock lock(mutex_);
    kernels_[name] = kernel;
  }
  Kernel find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return kernels_.at(name);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Kernel> kernels_;
};

class Rule {
 public:
  Rule() = default;
  Rule(std::string name, std::vector<std::size_t> cell_sizes,
       std::vector<std::size_t> terrain_sizes, std::vector<std::int64_t> parameters)
      : name_(std::move(name)),
        cell_sizes_(std::move(cell_sizes)),
        terrain_sizes_(std::move(terrain_sizes)),
        parameters_(std::move(parameters)) {}

  /// The order of the words is the one that `_kernels.py` reads.
  void update(const AnyPatch& patch) const {
    thread_local std::vector<std::int64_t> words;
    const orrery::Point corner = patch.box().begin;
    const orrery::Point size = patch.box().size();
    words = {corner.x,
             corner.y,
             corner.z,
             size.x,
             size.y,
             size.z,
             static_cast<std::int64_t>(patch.step()),
             static_cast<std::int64_t>(patch.random_key())};
    const auto add = [](const AnyPatch::Planes& planes, const std::vector<std::size_t>& sizes) {
      words.insert(words.end(), {planes.row_stride(), planes.slice_stride()});
      for (std::size_t field = 0; field < sizes.size(); ++field) {
        words.push_back(std::bit_cast<std::int64_t>(planes.first(field, sizes[field])));
      }
    };
    add(patch.in(), cell_sizes_);
    add(patch.out(), cell_sizes_);
    add(patch.terrain(), terrain_sizes_);
    words.insert(words.end(), parameters_.begin(), parameters_.end());
    if (kernel_.run(words.data()) == 0) [[likely]] {
      return;
    }
    in_python(nullptr, [&] { kernel_.explain(std::bit_cast<std::int64_t>(words.data())); });
    throw std::runtime_error("the rule has raised an exception");
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name_, cell_sizes_, terrain_sizes_, parameters_);
    if constexpr (Archive::is_loading::value) kernel_ = Kernels::all().find(name_);
  }

 private:
  std::string name_;
  std::vector<std::size_t> cell_sizes_;
  std::vector<std::size_t> terrain_sizes_;
  std::vector<std::int64_t> parameters_;
  Kernel kernel_;
};

orrery::CellRandom stream_of(std::uint64_t key, std::int64_t x, std::int64_t y, std::int64_t z,
                             std::int64_t call) {
  return {key,
          {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
          static_cast<std::uint32_t>(call)};
}

double cell_uniform(std::uint64_t key, std::int64_t x, std::int64_t y, std::int64_t z,
                    std::int64_t call) {
  return stream_of(key, x, y, z, call).uniform();
}

double cell_normal(std::uint64_t key, std::int64_t x, std::int64_t y, std::int64_t z,
                   std::int64_t call) {
  return stream_of(key, x, y, z, call).normal();
}

using Types = std::vector<std::pair<char, std::size_t>>;

std::vector<orrery::FieldType> fields_of(const Types& types) {
  std::vector<orrery::FieldType> fields;
  fields.reserve(types.size());
  for (const auto& [kind, size] : types) fields.push_back({kind, size});
  return fields;
}

/// Each face is "periodic", "reflecting" or a cell's bytes.
Task<AnyLattice> spawn(const std::vector<int>& sides, int radius, const Types& cell,
                       const Types& terrain, const nb::list& given, std::uint64_t seed,
                       bool allow_nan) {
  const orrery::Extent extent = sides.size() == 1 ? orrery::Extent(sides[0])
                                : sides.size() == 2
                                    ? orrery::Extent(sides[0], sides[1])
                                    : orrery::Extent(sides[0], sides[1], sides.at(2));
  std::array<AnyLattice::Face, 6> faces;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (nb::bytes value; nb::try_cast(given[i], value)) {
      const auto* const first = static_cast<const std::byte*>(value.data());
      faces.at(i).value.assign(first, first + value.size());
    } else {
      faces.at(i).kind = nb::cast<std::string>(given[i]) == "periodic"
                             ? orrery::BoundaryKind::periodic
                             : orrery::BoundaryKind::reflecting;
    }
  }
  return AnyLattice::spawn(extent, orrery::Neighbourhood::moore(radius), fields_of(cell),
                           fields_of(terrain), faces, {.seed = seed, .allow_nan = allow_nan});
}

Task<> transfer(AnyLattice lattice, Numbers<std::uint8_t> array, AnyLattice::Layer layer,
                bool writes) {
  if (array.nbytes() != lattice.bytes_of(layer)) {
    throw std::invalid_argument("an array has the wrong size");
  }
  const std::span bytes = span_of<std::byte>(array);
  Task<> task = writes ? lattice.write(layer, bytes) : lattice.read(bytes);
  co_await task;
}

}  // namespace

void bind_lattices(nb::module_& core) {
  using Tiles = const AnyLattice&;
  core.attr("cell_uniform") = std::bit_cast<std::uintptr_t>(&cell_uniform);
  core.attr("cell_normal") = std::bit_cast<std::uintptr_t>(&cell_normal);
  core.def("add_kernel", [](const std::string& name, std::uintptr_t address, nb::object explain) {
    Kernels::all().add(name, {std::bit_cast<decltype(Kernel::run)>(address), explain.release()});
  });
  core.def("spawn_lattice", [](const std::vector<int>& sides, int radius, const Types& cell,
                               const Types& terrain, const nb::list& faces, std::uint64_t seed,
                               bool allow_nan) {
    return launch([&] { return spawn(sides, radius, cell, terrain, faces, seed, allow_nan); });
  });

  nb::class_<Rule>(core, "Rule")
      .def(nb::init<std::string, std::vector<std::size_t>, std::vector<std::size_t>,
                    std::vector<std::int64_t>>());

  nb::class_<AnyLattice>(core, "Tiles")
      .def(
          "step",
          [](Tiles lattice, const Rule& rule, std::int64_t steps, nb::handle saving) {
            const auto advance = [lattice, rule](std::int64_t n) { return lattice.step(rule, n); };
            return launch(
                [&] { return run_steps("lattice", lattice, Saving(saving), steps, advance); });
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("read",
           [](Tiles lattice, const Numbers<std::uint8_t>& cells) {
             return launch(
                 [&] { return transfer(lattice, cells, AnyLattice::Layer::cells, false); });
           })
      .def("write",
           [](Tiles lattice, const Numbers<std::uint8_t>& cells, bool is_terrain) {
             const auto layer = is_terrain ? AnyLattice::Layer::terrain : AnyLattice::Layer::cells;
             return launch([&] { return transfer(lattice, cells, layer, true); });
           })
      .def("generation",
           [](Tiles lattice) {
             return launch(
                 [&] { return lattice.counts(); },
                 [](orrery::LatticeCounts counts) { return nb::cast(counts.generation); });
           })
      .def("state_hash", [](Tiles lattice) { return launch([&] { return lattice.state_hash(); }); })
      .def("checkpoint",
           [](Tiles lattice, const std::filesystem::path& directory, bool saves) {
             return launch([&] { return checkpoint_part("lattice", lattice, directory, saves); });
           })
      .def("destroy", [](Tiles lattice) { return launch([&] { return lattice.destroy(); }); });
}

}  // namespace python
