// Histograms, frames and pictures.

#include <orrery/io/vtk.hpp>
#include <orrery/io/xyz.hpp>

#include <fmt/format.h>

#include <stdexcept>

#include "tile.hpp"

namespace orrery::detail::particles {
namespace {

struct Histogram {
  std::vector<std::size_t> operator()(const Tile& tile, const Measure& measure) const {
    std::vector<std::size_t> counts(bins);
    const double width = (high - low) / static_cast<double>(bins);
    for (const double number : tile.numbers(measure)) {
      if (std::isnan(number)) throw std::range_error("a number of a histogram is NaN");
      if (number < low || number > high) continue;
      auto bin = std::min(static_cast<std::size_t>((number - low) / width), bins - 1);
      // The edges decide, whatever the rounding of that guess.
      const auto edge = [&](std::size_t index) {
        return (static_cast<double>(index) * width) + low;
      };
      if (number < edge(bin)) --bin;
      if (bin + 1 < bins && number >= edge(bin + 1)) ++bin;
      ++counts[bin];
    }
    return counts;
  }

  double low = 0;
  double high = 0;
  std::size_t bins = 0;
};

struct AddCounts {
  std::vector<std::size_t> operator()(std::vector<std::size_t> left,
                                      const std::vector<std::size_t>& right) const {
    std::ranges::transform(left, right, left.begin(), std::plus<>());
    return left;
  }
};

Task<Readings> readings_of(Handle world, std::size_t kind, std::vector<Measure> measures) {
  std::vector<Readings> tiles =
      co_await world.domain.tiles().reduce(&Tile::read, Concatenate{}, kind, measures);
  Readings all;
  all.columns.resize(measures.size());
  for (Readings& tile : tiles) {
    append_rows(all.ids, std::move(tile.ids));
    append_rows(all.places, std::move(tile.places));
    for (std::size_t i = 0; i < measures.size(); ++i) {
      append_rows(all.columns[i], std::move(tile.columns[i]));
    }
  }
  co_return all;
}

/// Positions and ids come first.
std::vector<io::XyzColumn> columns_by_id(const Readings& all, std::span<const Measure> measures) {
  std::vector<io::XyzColumn> columns{{"pos", 3}, {"id", 1, true}};
  for (const Measure& measure : measures) {
    if (std::ranges::count(columns, measure.name, &io::XyzColumn::name) != 0) {
      throw std::invalid_argument(fmt::format("a frame has a column '{}' already", measure.name));
    }
    columns.push_back({measure.name, measure.width});
  }
  for (const Row row : order_of(all.ids)) {
    const Position at = all.places[row];
    columns[0].numbers.insert(columns[0].numbers.end(), {at.x, at.y, at.z});
    columns[1].numbers.push_back(static_cast<double>(all.ids[row]));
    for (std::size_t i = 0; i < measures.size(); ++i) {
      const auto numbers =
          std::span(all.columns[i]).subspan(row * measures[i].width, measures[i].width);
      std::ranges::copy(numbers, std::back_inserter(columns[i + 2].numbers));
    }
  }
  return columns;
}

void write_vtp(const std::filesystem::path& path, std::span<const io::XyzColumn> columns) {
  io::VtkPoints points{.count = columns[1].numbers.size()};
  for (const io::XyzColumn& column : columns.subspan(1)) {
    points.arrays.push_back({.name = column.name, .components = column.width});
  }
  io::VtkWriter file(path, points);
  for (const io::XyzColumn& column : columns) file.write(column.numbers);
  file.commit();
}

std::uint8_t level_of(double shade) {
  return shade > 0 ? static_cast<std::uint8_t>(std::lround(255 * std::min(shade, 1.0))) : 0;
}

/// The pixels along one axis that show an agent: its cell, or a dot.
std::pair<int, int> pixels_of(const Space& space, int axis, double at, int pixels) {
  if (axis >= space.dimensions()) return {0, pixels};
  const double scale = pixels / space.size()[axis];
  const double begin = std::floor(at * scale) - (space.is_grid() ? 0 : 1);
  const double end =
      space.is_grid() ? std::max(begin + 1, std::floor((at + 1) * scale)) : begin + 3;
  const auto inside = [pixels](double pixel) {
    return static_cast<int>(std::clamp<double>(pixel, 0, pixels));
  };
  return {inside(begin), inside(end)};
}

}  // namespace

Task<std::vector<std::size_t>> histogram(Handle world, Measure measure, double low, double high,
                                         std::size_t bins) {
  constexpr std::size_t most_bins = 1'000'000;
  if (!std::isfinite(high - low) || low >= high || bins == 0 || bins > most_bins) {
    throw std::invalid_argument(fmt::format(
        "a histogram has 1 to {} bins from a low number to a higher one, and not {} from {} to {}",
        most_bins, bins, low, high));
  }
  const Histogram count{low, high, bins};
  co_return co_await world.domain.tiles().reduce(count, AddCounts{}, measure);
}

Task<> write_frame(Handle world, std::size_t kind, std::filesystem::path path,
                   std::vector<Measure> measures) {
  const bool for_paraview = path.extension() == ".vtp";
  if (!for_paraview && path.extension() != ".xyz" && path.extension() != ".extxyz") {
    throw std::invalid_argument(path.string() + ": a frame is a .vtp or an .xyz");
  }
  const std::int64_t step = co_await steps_taken(world);
  if (std::string name = path.filename(); name.find('*') != std::string::npos) {
    path.replace_filename(name.replace(name.find('*'), 1, fmt::format("{:06}", step)));
  }
  Task<Readings> reading = readings_of(world, kind, measures);
  io::XyzFrame frame;
  frame.columns = columns_by_id(co_await reading, measures);
  if (for_paraview) {
    write_vtp(path, frame.columns);
    co_return;
  }
  io::AtomBox& box = frame.box.emplace();
  for (int axis = 0; axis < 3; ++axis) {
    box.size[axis] = axis < world.space.dimensions() ? world.space.size()[axis] : 1;
    box.periodic[axis] = world.space.is_periodic(axis);
  }
  frame.notes["step"] = std::to_string(step);
  io::write_xyz(path, frame);
}

Task<> draw(Handle world, Extent pixels, std::vector<Measure> shades,
            std::function<void(std::span<const std::uint8_t>)> write_rows) {
  if (pixels.width() < 1 || pixels.height() < 1 || pixels.depth() != 1) {
    throw std::invalid_argument("a picture cannot have the size " + pixels.text());
  }
  std::vector<std::uint8_t> levels(pixels.cells());
  for (const Measure& shade : shades) {
    Task<Readings> reading = readings_of(world, shade.kind, std::vector<Measure>(1, shade));
    const Readings all = co_await reading;
    for (std::size_t i = 0; i < all.places.size(); ++i) {
      const auto [left, right] = pixels_of(world.space, 0, all.places[i].x, pixels.width());
      const auto [top, bottom] = pixels_of(world.space, 1, all.places[i].y, pixels.height());
      const std::uint8_t level = level_of(all.columns[0][i]);
      for_each_point({{left, top, 0}, {right, bottom, 1}}, [&](Point pixel) {
        levels[pixels.index_of(pixel)] = std::max(levels[pixels.index_of(pixel)], level);
      });
    }
  }
  write_rows(levels);
}

}  // namespace orrery::detail::particles
