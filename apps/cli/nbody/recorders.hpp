#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <orrery/gravity/simulation.hpp>

#include "cli/nbody/units.hpp"

namespace nbody {

using orrery::gravity::Body;

/// The files that a run writes. An empty path is not wanted.
struct Outputs {
  std::filesystem::path state;
  std::filesystem::path forces;
  std::filesystem::path picture;
  std::filesystem::path log;
  std::filesystem::path snapshots;
  std::filesystem::path animation;
  int frames = 100;  ///< The intervals into which the last three cut the run.
  Units units;       ///< For tables to state, so that they read back with the same G.
  orrery::io::SnapshotLabels labels;  ///< For HDF5, as at the start.
};

/// Whether `file` has the name of one of the numbered snapshots.
bool is_snapshot(const std::filesystem::path& file, const Outputs& outputs);

/// The system at one moment.
struct Frame {
  orrery::gravity::Clock clock;
  std::span<const Body> bodies;
  /// They cost a force evaluation, and so are there only if needed.
  std::optional<orrery::gravity::Totals> totals;
};

/// What the recorders have to carry over to a run that resumes.
struct History {
  std::string log;  ///< The rows so far.
  int snapshots = 0;
  std::string snapshot_list;
  std::vector<std::vector<Body>> trails;  ///< A handful of bodies, at each moment of their trails.
};

/// Writes one of the outputs. It is shown the system at the start, and then at the first step that
/// reaches each of `frames` equal shares of the run.
class Recorder {
 public:
  explicit Recorder(int count) : frames(count) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  virtual bool needs_totals() const { return false; }
  /// Whether it has frames from the run that this one resumes.
  virtual bool has_history() const { return false; }
  virtual void record(const Frame& frame) = 0;
  /// Called with the last frame, after it has been recorded.
  virtual void finish(const Frame& frame) = 0;

  const int frames;
};

/// `outputs` has to outlive them.
std::vector<std::unique_ptr<Recorder>> make_recorders(const Outputs& outputs, std::size_t bodies,
                                                      History& history);

}  // namespace nbody
