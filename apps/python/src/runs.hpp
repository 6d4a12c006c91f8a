#pragma once

// What the libraries' long calls share: the run loop, checkpoints, and NumPy's arrays.

#include <orrery/run_loop.hpp>

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "tasks.hpp"

namespace python {

template <class T>
using Numbers = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

/// The memory of an array, as so many `T`s.
template <class T, class Number>
std::span<T> span_of(const Numbers<Number>& array) {
  if (array.nbytes() % sizeof(T) != 0) throw std::invalid_argument("an array has the wrong size");
  return {reinterpret_cast<T*>(array.data()), array.nbytes() / sizeof(T)};
}

/// A `_runs.Saving`, or None.
struct Saving {
  explicit Saving(nb::handle given) {
    if (given.is_none()) return;
    options.checkpoint = nb::cast<std::filesystem::path>(given.attr("directory"));
    if (orrery::has_checkpoint(*options.checkpoint)) options.resume = options.checkpoint;
    if (!given.attr("every").is_none()) options.every = nb::cast<std::int64_t>(given.attr("every"));
    for (const auto& [name, value] : nb::cast<nb::dict>(given.attr("settings"))) {
      settings.emplace_back(nb::cast<std::string>(name), nb::cast<std::string>(value));
    }
  }

  void require_in(orrery::Checkpoint& checkpoint) const {
    for (const auto& [name, value] : settings) checkpoint.require(name, value);
  }

  orrery::RunOptions options;
  std::vector<std::pair<std::string, std::string>> settings;
};

/// For a loop, between two portions. The package raises `KeyboardInterrupt` in its place.
inline void pause_if_interrupted() {
  if (interruption::look()) throw std::runtime_error("interrupted");
}

/// `advance(n)` takes the part's next n steps.
template <orrery::CheckpointPart Part, std::invocable<std::int64_t> Advance>
Task<> run_steps(std::string name, Part part, Saving saving, std::int64_t steps, Advance advance) {
  orrery::RunLoop loop(name, saving.options);
  saving.require_in(loop.checkpoint());
  loop.checkpoint().add(name, part);
  Task<> running = loop.run(steps, [&](std::int64_t portion) {
    pause_if_interrupted();
    return advance(portion);
  });
  co_await running;
}

/// Saves one part, or restores it.
template <orrery::CheckpointPart Part>
Task<> checkpoint_part(std::string name, Part part, std::filesystem::path directory, bool saves) {
  orrery::Checkpoint checkpoint(name);
  checkpoint.add(name, part);
  Task<> task = saves ? checkpoint.save(directory) : checkpoint.restore(directory);
  co_await task;
}

}  // namespace python
