#include "rounds.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

namespace orrery::detail::lattice {
namespace {

/// For stages that read no neighbours, and so would never end a round.
constexpr std::size_t most_passes = 256;

bool holds(std::span<const std::size_t> fields, std::size_t field) {
  return std::ranges::find(fields, field) != fields.end();
}

bool reads_around(const Pass& pass) { return !pass.stage->form.around.empty(); }

/// A cell's colour is `x + slope.y y + slope.z z`, modulo `colours`. With `wrapping`, that also
/// has to be the same in all periodic images.
std::optional<Point> slope_for(const Blueprint& plan, int colours, bool wrapping = true) {
  for (int z = 1; z <= colours; ++z) {
    for (int y = 1; y <= colours; ++y) {
      const Point slope{1, y, z};
      const auto changes_colour = [&](Point way) {
        return (way.x + (std::int64_t{y} * way.y) + (std::int64_t{z} * way.z)) % colours != 0;
      };
      bool fits = std::ranges::all_of(plan.world.offsets, changes_colour);
      for (int axis = 0; axis < 3 && wrapping; ++axis) {
        Point period;
        period[axis] = plan.world.extent.size()[axis];
        fits = fits && !(plan.tiling.is_periodic(axis) && changes_colour(period));
      }
      if (fits) return slope;
    }
  }
  return std::nullopt;
}

void check_colours(const Blueprint& plan, int colours) {
  if (slope_for(plan, colours)) return;
  if (slope_for(plan, colours, false)) {
    throw std::invalid_argument(fmt::format(
        "{0} colours do not join up around a periodic lattice of {1}: make its periodic sides "
        "multiples of {0}",
        colours, plan.world.extent.text()));
  }
  int enough = 2;
  while (!slope_for(plan, enough, false)) ++enough;
  throw std::invalid_argument(fmt::format(
      "with {} colours, some neighbours are alike: this neighbourhood needs coloured<{}>", colours,
      enough));
}

/// Levels trade their planes, and with them what lies beyond the fixed faces.
void check_levels(const Blueprint& plan, const StageForm& form) {
  const std::size_t count = newest_of(form).size();
  for (int face = 0; face < 2 * plan.world.extent.dimensions(); ++face) {
    if (plan.faces[face] != BoundaryKind::fixed) continue;
    const auto value_of = [&](std::size_t field) {
      const std::size_t offset =
          std::reduce(plan.cell_pieces.begin(), plan.cell_pieces.begin() + field);
      return std::span(plan.face_values[face]).subspan(offset, plan.cell_pieces[field]);
    };
    for (std::size_t i = count; i < form.written.size(); ++i) {
      if (std::ranges::equal(value_of(form.written[i]), value_of(form.written[i - count])))
        continue;
      throw std::invalid_argument(
          "a fixed boundary has to give all time levels of a rotating rule the same value");
    }
  }
}

/// Reflections can follow a block only if it makes all of their cells, beside the old ones.
bool mirrors_keep_up(const Blueprint& plan, std::span<const OpenStage> stages) {
  if (plan.has_face(BoundaryKind::prescribed)) return rewrites_cells(plan, stages);
  return !plan.has_mirror() ||
         std::ranges::all_of(stages, [](const OpenStage& each) { return each.form.colours == 1; });
}

}  // namespace

void check_stage(const Blueprint& plan, const StageForm& form) {
  for (const std::size_t field : form.written) {
    if (std::ranges::count(form.written, field) == 1) continue;
    throw std::invalid_argument("a stage names the same member twice");
  }
  if (form.colours > 1) check_colours(plan, form.colours);
  if (form.levels > 1) check_levels(plan, form);
}

bool needs_spare(const StageForm& form, std::size_t field) {
  return form.colours == 1 && holds(form.around, field);
}

bool rewrites_cells(const Blueprint& plan, std::span<const OpenStage> stages) {
  const StageForm& form = stages.front().form;
  const auto only_reads = [](const OpenStage& stage) {
    return stage.form.written.empty() && stage.form.around.empty();
  };
  return form.levels == 1 && form.colours == 1 && form.written.size() == plan.cell_pieces.size() &&
         form.around.size() == form.written.size() &&
         std::ranges::all_of(stages.subspan(1), only_reads);
}

Rounds::Rounds(const Blueprint& plan, std::span<const OpenStage> stages, std::uint64_t steps,
               Freshness& freshness)
    : steps_(steps),
      freshness_(freshness),
      depth_(mirrors_keep_up(plan, stages) ? plan.depth : 1),
      renews_all_(plan.has_face(BoundaryKind::prescribed)) {
  for (std::size_t number = 0; number < stages.size(); ++number) {
    const int colours = stages[number].form.colours;
    const Point slope = colours > 1 ? *slope_for(plan, colours) : Point{};
    for (int turn = 0; turn < colours; ++turn) {
      cycle_.push_back({.stage = &stages[number],
                        .number = number,
                        .colour = stages[number].form.runs_backwards ? colours - 1 - turn : turn,
                        .slope = slope,
                        .is_last = turn == colours - 1});
    }
  }
}

const Round& Rounds::next() {
  take_passes();
  set_lags();
  plan_halos();
  return round_;
}

void Rounds::take_passes() {
  round_.passes.clear();
  for (int left = depth_; !done() && round_.passes.size() < most_passes;) {
    Pass pass = cycle_[place_];
    // A halo of depth 1 may lack its corners, so nothing is computed in it.
    if (reads_around(pass) && (left-- == 0 || (depth_ == 1 && !round_.passes.empty()))) break;
    pass.step = step_;
    round_.passes.push_back(pass);
    place_ = (place_ + 1) % cycle_.size();
    if (place_ == 0) ++step_;
  }
  int spread = 0;
  for (Pass& pass : std::views::reverse(round_.passes)) {
    pass.spread = spread;
    if (reads_around(pass)) ++spread;
  }
}

void Rounds::set_lags() {
  int lag = 0;
  const StageForm* reader = nullptr;  // The stage that reads its neighbours at this lag.
  for (Pass& pass : round_.passes) {
    const StageForm& form = pass.stage->form;
    const auto is_unread = [&](std::size_t field) {
      return reader == nullptr || (reader->colours == 1 && holds(newest_of(*reader), field));
    };
    if (reads_around(pass) || !std::ranges::all_of(form.written, is_unread)) {
      if (&pass != round_.passes.data()) ++lag;
      reader = reads_around(pass) ? &form : nullptr;
    }
    pass.lag = lag;
  }
}

void Rounds::plan_halos() {
  const Pass& first = round_.passes.front();
  round_.wanted.clear();
  round_.stale.clear();
  round_.width = 0;
  for (std::size_t field = 0; field < freshness_.size(); ++field) {
    const bool is_read = renews_all_ ? reads_around(first) : holds(first.stage->form.around, field);
    const int depth = first.spread + (is_read ? 1 : 0);
    if (depth > 0) round_.wanted.push_back(field);
    if (depth <= freshness_[field]) continue;
    round_.stale.push_back(field);
    round_.width = std::max(round_.width, depth);
  }
  for (const std::size_t field : round_.stale) freshness_[field] = round_.width;

  for (const Pass& pass : round_.passes) {
    const FieldList& written = pass.stage->form.written;
    const std::size_t count = newest_of(pass.stage->form).size();
    for (std::size_t i = written.size(); i-- > 0;) {
      freshness_[written[i]] = i < count ? pass.spread : freshness_[written[i - count]];
    }
  }
}

}  // namespace orrery::detail::lattice
