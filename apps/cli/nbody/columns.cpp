#include "cli/nbody/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/command.hpp"

namespace nbody {
namespace {

using orrery::gravity::Body;
using orrery::io::Column;
using Content = Column::Content;

constexpr std::array short_names{"m", "x", "y", "z", "vx", "vy", "vz"};
constexpr std::string_view columns_advice =
    "name the columns in a header, or with --columns m,x,y,z,vx,vy,vz";

[[noreturn]] void refuse(const std::string& where, std::string_view cause) {
  throw orrery::io::InputError(fmt::format("{}: {}", where, cause));
}

/// A system without z is flat, unless its z goes by a name that we do not know.
void warn_of_skipped_numbers(std::span<const Column> columns, const Places& places) {
  std::vector<std::size_t> skipped;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_taken = std::ranges::count(places.of, std::optional(i)) != 0;
    if (columns[i].content > Content::text && !is_taken) skipped.push_back(i + 1);
  }
  if (skipped.size() < 2) return;
  cli::warn(
      fmt::format("no columns are named z and vz, so the system is flat; columns {} are skipped",
                  fmt::join(skipped, ", ")));
}

/// Each is another whole number, or else all are the -1 of no id. A few that fall may be masses.
bool look_like_ids(std::vector<double> numbers) {
  if (std::ranges::all_of(numbers, [](double id) { return id == -1; })) return true;
  const auto is_id = [](double id) { return id >= 0 && id < 1e19 && id == std::floor(id); };
  if (numbers.size() < 4 && !std::ranges::is_sorted(numbers)) return false;
  std::ranges::sort(numbers);
  return std::ranges::all_of(numbers, is_id) &&
         std::ranges::adjacent_find(numbers) == numbers.end();
}

/// The same columns, with the first of them for x and the last for the mass.
Places with_mass_last(const Places& places) {
  Places turned = places;
  std::size_t previous = *places.of[mass];
  for (std::size_t quantity = x; quantity < quantities; ++quantity) {
    if (places.of[quantity]) turned.of[quantity] = std::exchange(previous, *places.of[quantity]);
  }
  turned.of[mass] = previous;
  return turned;
}

}  // namespace

std::string Places::text() const {
  std::vector<std::string_view> names(**std::ranges::max_element(of) + 1, "_");
  for (std::size_t quantity = 0; quantity < quantities; ++quantity) {
    if (of[quantity]) names[*of[quantity]] = short_names[quantity];
  }
  return fmt::format("{}", fmt::join(names, ","));
}

orrery::io::TableFormat body_format(const Reading& reading) {
  orrery::io::TableFormat format{.names = {{"mass", "m"}},
                                 .unit_words = unit_words(),
                                 .least_numbers = 5,
                                 .headings = orrery::io::split_names(reading.columns),
                                 .has_header = reading.has_header,
                                 .header_advice = "give --header no or --header yes"};
  for (const auto& words :
       {std::array{"", "r", "pos", "position"}, {"v", "v", "vel", "velocity"}}) {
    for (const char axis : {'x', 'y', 'z'}) {
      std::vector<std::string>& names = format.names.emplace_back();
      for (const char* word : words) {
        names.push_back(fmt::format("{}{}", word, axis));
        names.push_back(fmt::format("{}{}", axis, word));
      }
    }
  }
  return format;
}

Places named_places(const std::string& where, std::span<const Column> columns,
                    const Reading& reading) {
  const orrery::io::TableFormat format = body_format(reading);
  Places places;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    // To leave out a first column of ids would shift all the others.
    if (!reading.columns.empty() && i >= format.headings.size() &&
        columns[i].content > Content::text) {
      refuse(where,
             fmt::format("{} columns were named, but the table has {}; put _ for each to skip",
                         format.headings.size(), columns.size()));
    }
    const std::optional<std::size_t> quantity = format.meaning_of(columns[i].heading);
    if (!quantity) continue;
    if (const std::optional<std::size_t> other = std::exchange(places.of[*quantity], i)) {
      refuse(where,
             fmt::format("'{}' and '{}' both name the column {}; rename one",
                         columns[*other].heading, columns[i].heading, format.names[*quantity][0]));
    }
  }
  const bool is_flat = !places.of[z] && !places.of[vz];
  for (std::size_t quantity = 0; quantity < quantities; ++quantity) {
    if (places.of[quantity] || (is_flat && (quantity == z || quantity == vz))) continue;
    refuse(where,
           fmt::format("no column is named {}; {}", format.names[quantity][0], columns_advice));
  }
  if (is_flat && reading.columns.empty()) warn_of_skipped_numbers(columns, places);
  return places;
}

Places usual_places(const std::string& where, std::span<const Column> columns) {
  std::vector<std::size_t> numeric;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    // Text among the numbers is a bad value, for the row to report; text before them is a name.
    const Content content = columns[i].content;
    if (content > Content::text || (content == Content::text && !numeric.empty())) {
      numeric.push_back(i);
    }
  }
  while (!numeric.empty() && columns[numeric.back()].content == Content::text) numeric.pop_back();

  Places places{.are_assumed = true};
  if (numeric.size() == 8) {
    places.id = numeric.front();
    numeric.erase(numeric.begin());
  }
  if (numeric.size() == 5) {
    places.of = {numeric[0], numeric[1], numeric[2], {}, numeric[3], numeric[4], {}};
  } else if (numeric.size() == quantities) {
    std::ranges::copy(numeric, places.of.begin());
  } else {
    refuse(where, fmt::format("{} columns of numbers, and no header to say what they are; {}",
                              numeric.size(), columns_advice));
  }
  return places;
}

void check_usual_order(const std::string& where, const Places& places, std::span<const Body> bodies,
                       std::vector<double> ids, bool has_count) {
  if (places.id && !look_like_ids(std::move(ids))) {
    refuse(where,
           fmt::format("8 columns of numbers, of which the first may be no id, and no header "
                       "to say what they are; give --columns {} if it is one, or else "
                       "another order, such as m,x,y,z,vx,vy,vz,_",
                       places.text()));
  }
  if (bodies.size() < 2) return;

  const auto last = [&](const Body& body) {
    return places.of[z] ? body.velocity.z : body.velocity.y;
  };
  const auto [least_last, most_last] = std::ranges::minmax(bodies, {}, last);
  const double least_mass = std::ranges::min(bodies, {}, &Body::mass).mass;
  // Around a sun at rest, it is no wonder if all start the same way.
  const bool has_sun =
      least_mass > 0 && length(std::ranges::max(bodies, {}, &Body::mass).velocity) == 0;
  const bool last_suits = last(least_last) >= 0 && last(most_last) > 0 && !has_sun;
  // Princeton's universes are flat, start with a count, and have the mass last.
  if (last_suits || (has_count && !places.of[z])) {
    refuse(where, fmt::format("no header names the columns, and the mass may be the first or the "
                              "last; give --columns {} or --columns {}",
                              places.text(), with_mass_last(places).text()));
  }

  const auto breaks_count = [](const Body& a, const Body& b) { return b.mass != a.mass + 1; };
  if (!places.id && bodies.size() > 3 && bodies[0].mass <= 1 &&
      std::ranges::adjacent_find(bodies, breaks_count) == bodies.end()) {
    refuse(where, fmt::format("the first column may hold masses, or count the rows; give --columns "
                              "{}, or add a column of masses",
                              places.text()));
  }
}

Units units_of(const std::string& where, std::span<const Column> columns, const Places& places) {
  const auto shared_by = [&](std::initializer_list<Quantity> axes) {
    std::string unit;
    for (const Quantity axis : axes) {
      if (!places.of[axis]) continue;
      const std::string& own = columns[*places.of[axis]].unit;
      if (orrery::io::words_of(own).empty()) continue;
      if (!unit.empty() && !is_same_unit(unit, own)) {
        refuse(where, fmt::format("{} is in {}, but another axis in {}; convert one",
                                  short_names[axis], own, unit));
      }
      unit = own;
    }
    return unit;
  };
  return {shared_by({mass}), shared_by({x, y, z}), shared_by({vx, vy, vz})};
}

}  // namespace nbody
