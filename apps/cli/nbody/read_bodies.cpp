#include "cli/nbody/read_bodies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <tuple>

#include "cli/command.hpp"
#include <orrery/io/table.hpp>

namespace nbody {
namespace {

using orrery::io::Table;
using Content = orrery::io::TableLayout::Content;

enum Quantity : std::size_t { mass, x, y, z, vx, vy, vz, quantities };

/// The column of each quantity.
using Places = std::array<std::optional<std::size_t>, quantities>;

constexpr std::string_view remedy =
    "name the columns in a header, or with --columns m,x,y,z,vx,vy,vz";

orrery::io::TableFormat body_format(std::string_view columns) {
  orrery::io::TableFormat format{.columns = {{"mass", "m"}}, .least_numbers = 5};
  for (const auto& words :
       {std::array{"", "r", "pos", "position"}, {"v", "v", "vel", "velocity"}}) {
    for (const char axis : {'x', 'y', 'z'}) {
      std::vector<std::string>& names = format.columns.emplace_back();
      for (const char* word : words) {
        names.push_back(fmt::format("{}{}", word, axis));
        names.push_back(fmt::format("{}{}", axis, word));
      }
    }
  }
  if (orrery::io::RowSplitter names(columns, columns.find(',') == std::string_view::npos ? ' ' : ',');
      names.next()) {
    format.headings.assign(names.fields().begin(), names.fields().end());
  }
  return format;
}

/// A system without z is flat, unless its z goes by a name that we do not know.
void warn_of_skipped_numbers(const Table& table, const Places& places) {
  std::vector<std::size_t> skipped;
  for (std::size_t column = 0; column < table.layout().columns.size(); ++column) {
    const bool numeric = table.layout().columns[column].content > Content::text;
    if (numeric && std::ranges::count(places, std::optional(column)) == 0)
      skipped.push_back(column + 1);
  }
  if (skipped.size() < 2) return;
  cli::warn(
      fmt::format("no columns are named z and vz, so the system is flat; columns {} are skipped",
                  fmt::join(skipped, ", ")));
}

Places named_places(const Table& table, const orrery::io::TableFormat& format) {
  Places places;
  for (std::size_t quantity = 0; quantity < quantities; ++quantity) {
    places[quantity] = table.find(quantity);
  }
  const bool flat = !places[z] && !places[vz];
  for (std::size_t quantity = 0; quantity < quantities; ++quantity) {
    if (places[quantity] || (flat && (quantity == z || quantity == vz))) continue;
    table.fail(table.layout().header_line,
               fmt::format("no column is named {}; {}", format.columns[quantity].front(), remedy));
  }
  if (flat) warn_of_skipped_numbers(table, places);
  return places;
}

/// Without a header: m x y z vx vy vz, with or without an id before them, or m x y vx vy.
Places usual_places(const Table& table) {
  const orrery::io::TableLayout& layout = table.layout();
  std::vector<std::size_t> numeric;
  for (std::size_t column = 0; column < layout.numeric_reach; ++column) {
    const Content content = layout.columns[column].content;
    // Text among the numbers is a bad value, for the row to report; text before them is a name.
    if (content > Content::text || (content == Content::text && !numeric.empty())) {
      numeric.push_back(column);
    }
  }
  if (numeric.size() == 8 && layout.columns[numeric[0]].content == Content::whole_numbers) {
    numeric.erase(numeric.begin());
  }
  if (numeric.size() == 5) {
    return {numeric[0], numeric[1], numeric[2], {}, numeric[3], numeric[4], {}};
  }
  if (numeric.size() != quantities) {
    table.fail(layout.first_line,
               fmt::format("{} columns of numbers{}, and no header to say what they are; {}",
                           numeric.size(),
                           numeric.size() == 8 ? " of which the first is no id" : "", remedy));
  }
  Places places;
  std::ranges::copy(numeric, places.begin());
  return places;
}

void refuse_coincident(const Table& table, const std::vector<Body>& bodies,
                       const std::vector<std::size_t>& lines) {
  const auto place = [&](std::size_t i) {
    return std::tuple(bodies[i].position.x, bodies[i].position.y, bodies[i].position.z);
  };
  std::vector<std::size_t> order(bodies.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place);
  const auto twin = std::ranges::adjacent_find(order, {}, place);
  if (twin == order.end()) return;
  table.fail(lines[twin[1]],
             fmt::format("this body is at the same place as the one on line {}, so the force "
                         "between them is infinite; remove one, or give --softening",
                         lines[twin[0]]));
}

}  // namespace

std::vector<Body> read_bodies(const std::filesystem::path& path, Reading reading) {
  const orrery::io::TableFormat format = body_format(reading.columns);
  Table table(path, format);
  const bool named = table.layout().header_line != 0;
  const Places places = named ? named_places(table, format) : usual_places(table);
  const auto value = [&](Quantity quantity) {
    return places[quantity] ? table.number(*places[quantity]) : 0;
  };

  std::vector<Body> bodies;
  std::vector<std::size_t> lines;
  while (table.next()) {
    bodies.push_back(
        {value(mass), {value(x), value(y), value(z)}, {value(vx), value(vy), value(vz)}});
    lines.push_back(table.line());
    if (bodies.back().mass >= 0) continue;
    table.fail(table.line(),
               fmt::format("the mass, {} in column {}, is negative{}", bodies.back().mass,
                           *places[mass] + 1,
                           named ? "" : fmt::format("; if that is not the mass, {}", remedy)));
  }
  if (!reading.softened) refuse_coincident(table, bodies, lines);
  return bodies;
}

}  // namespace nbody
