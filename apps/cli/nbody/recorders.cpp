#include "cli/nbody/recorders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include <orrery/io/image.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/vtk.hpp>

#include "cli/command.hpp"
#include "cli/nbody/sky.hpp"
#include "cli/nbody/write_bodies.hpp"

namespace nbody {
namespace {

using std::filesystem::path;

bool for_paraview(const path& snapshots) { return cli::extension_of(snapshots) == ".pvd"; }

path snapshot_path(const path& series, int number, int frames) {
  return series.parent_path() /
         fmt::format("{}_{:0{}}{}", series.stem().string(), number,
                     std::max<std::size_t>(4, std::to_string(frames).size()),
                     for_paraview(series) ? ".vtp" : series.extension().string());
}

void write_frame(const path& file, const Frame& frame, const Outputs& outputs) {
  write_bodies(file, frame.bodies, outputs.units, outputs.labels, frame.clock.time);
}

class FinalState : public Recorder {
 public:
  explicit FinalState(const Outputs& outputs) : Recorder(1), outputs_(outputs) {}

  void record(const Frame& /*frame*/) override {}
  void finish(const Frame& frame) override { write_frame(outputs_.state, frame, outputs_); }

 private:
  const Outputs& outputs_;
};

class Log : public Recorder {
 public:
  Log(const path& file, int count, History& history)
      : Recorder(count), file_(file), rows_(history.log) {
    file_.write("step,time,energy,kinetic,potential,px,py,pz,lx,ly,lz\n");
    file_.write(rows_);
  }

  bool needs_totals() const override { return true; }
  bool has_history() const override { return !rows_.empty(); }
  void record(const Frame& frame) override {
    const auto& [kinetic, potential, p, l] = *frame.totals;
    const std::string row =
        fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", frame.clock.step, frame.clock.time,
                    frame.totals->energy(), kinetic, potential, p.x, p.y, p.z, l.x, l.y, l.z);
    file_.write(row);
    rows_ += row;
  }
  void finish(const Frame& /*frame*/) override { file_.commit(); }

 private:
  orrery::io::OutputFile file_;
  std::string& rows_;
};

/// A numbered file a frame. For ParaView they are `.vtp`, and the named file lists their times.
class Snapshots : public Recorder {
 public:
  Snapshots(const Outputs& outputs, History& history)
      : Recorder(outputs.frames),
        path_(outputs.snapshots),
        outputs_(outputs),
        written_(history.snapshots),
        list_(history.snapshot_list) {}

  bool has_history() const override { return written_ > 0; }
  void record(const Frame& frame) override {
    const path file = snapshot_path(path_, written_++, frames);
    write_frame(file, frame, outputs_);
    orrery::io::VtkCollection collection{std::move(list_)};
    collection.add(frame.clock.time, file.filename());
    list_ = std::move(collection.entries);
  }

  void finish(const Frame& /*frame*/) override {
    if (const path next = snapshot_path(path_, written_, frames); std::filesystem::exists(next)) {
      cli::warn(fmt::format("the snapshots from {} on are not of this run", next.string()));
    }
    if (for_paraview(path_)) orrery::io::VtkCollection{list_}.write(path_);
  }

 private:
  path path_;
  const Outputs& outputs_;
  int& written_;
  std::string& list_;
};

class Picture : public Recorder {
 public:
  Picture(path file, std::size_t bodies, History& history)
      : Recorder(bodies <= Sky::handful ? trail_points : 1),
        path_(std::move(file)),
        trails_(history.trails) {}

  bool has_history() const override { return !trails_.empty(); }
  void record(const Frame& frame) override {
    if (frame.bodies.size() > Sky::handful) return;
    trails_.emplace_back(frame.bodies.begin(), frame.bodies.end());
  }
  void finish(const Frame& frame) override {
    for (const std::vector<Body>& moment : trails_) sky_.follow(moment);
    sky_.aim(frame.bodies, 1.2);
    orrery::io::PngWriter png(path_, width, height, Sky::palette());
    png.write_rows(sky_.draw(frame.bodies));
    png.commit();
  }

 private:
  static constexpr int width = 1280;
  static constexpr int height = 800;
  static constexpr int trail_points = 4000;

  path path_;
  std::vector<std::vector<Body>>& trails_;
  Sky sky_{width, height};
};

class Animation : public Recorder {
 public:
  Animation(const path& file, int count)
      : Recorder(count), gif_(file, width, height, Sky::palette()) {}

  void record(const Frame& frame) override {
    if (!std::exchange(aimed_, true)) sky_.aim(frame.bodies, 1.8);
    sky_.follow(frame.bodies);
    gif_.write_rows(sky_.draw(frame.bodies));
  }
  void finish(const Frame& /*frame*/) override { gif_.commit(); }

 private:
  static constexpr int width = 640;
  static constexpr int height = 480;

  orrery::io::GifWriter gif_;
  Sky sky_{width, height};
  bool aimed_ = false;
};

}  // namespace

bool is_snapshot(const path& file, const Outputs& outputs) {
  if (file.empty() || outputs.snapshots.empty()) return false;
  const std::string stem = file.stem().string();
  int number = 0;
  std::from_chars(stem.data() + (stem.rfind('_') + 1), stem.data() + stem.size(), number);
  std::error_code unreachable;  // Whoever opens the file reports that.
  const auto whole = [&](const path& name) {
    return weakly_canonical(absolute(name), unreachable);
  };
  if (for_paraview(outputs.snapshots) && whole(file) == whole(outputs.snapshots)) return true;
  return number <= outputs.frames &&
         whole(file) == whole(snapshot_path(outputs.snapshots, number, outputs.frames));
}

std::vector<std::unique_ptr<Recorder>> make_recorders(const Outputs& outputs, std::size_t bodies,
                                                      History& history) {
  std::vector<std::unique_ptr<Recorder>> recorders;
  if (!outputs.state.empty()) recorders.push_back(std::make_unique<FinalState>(outputs));
  if (!outputs.log.empty()) {
    recorders.push_back(std::make_unique<Log>(outputs.log, outputs.frames, history));
  }
  if (!outputs.snapshots.empty()) {
    recorders.push_back(std::make_unique<Snapshots>(outputs, history));
  }
  if (!outputs.picture.empty()) {
    recorders.push_back(std::make_unique<Picture>(outputs.picture, bodies, history));
  }
  if (!outputs.animation.empty()) {
    recorders.push_back(std::make_unique<Animation>(outputs.animation, outputs.frames));
  }
  return recorders;
}

}  // namespace nbody
