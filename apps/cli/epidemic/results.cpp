#include "cli/epidemic/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <orrery/io/line_plot.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/state_hash.hpp>
#include <orrery/io/table_syntax.hpp>

namespace epidemic {

std::vector<Day> curves_of(std::span<const Case> cases, Rank people, std::int32_t last_day) {
  std::int32_t end = 0;
  for (const Case& each : cases) {
    end = std::max(end, each.recovered_on == Case::not_yet ? last_day : each.recovered_on);
  }
  std::vector<Day> days(end + 1);
  for (const Case& each : cases) {
    ++days[each.infected_on].new_cases;
    if (each.recovered_on != Case::not_yet) ++days[each.recovered_on].recovered;
  }
  Day before{.susceptible = people};
  for (Day& day : days) {
    day.susceptible = before.susceptible - day.new_cases;
    day.recovered += before.recovered;
    day.infectious = people - day.susceptible - day.recovered;
    before = day;
  }
  return days;
}

std::string state_hash(std::span<const Case> cases, const Population& population) {
  orrery::io::StateHash hash;
  for (const Case& each : cases) {
    const std::array words{population.id_of(each.person),
                           static_cast<std::uint64_t>(each.infected_on),
                           static_cast<std::uint64_t>(each.recovered_on)};
    hash.add(std::as_bytes(std::span(words)));
    if (!population.names.empty())
      hash.add(std::as_bytes(std::span(population.names[each.person])));
  }
  return hash.text();
}

void write_curves(const std::filesystem::path& path, std::span<const Day> days) {
  orrery::io::OutputFile file(path);
  file.write("day,new_cases,susceptible,infectious,recovered\n");
  std::size_t number = 0;
  for (const Day& day : days) {
    file.write(fmt::format("{},{},{},{},{}\n", number++, day.new_cases, day.susceptible,
                           day.infectious, day.recovered));
  }
  file.commit();
}

void write_plot(const std::filesystem::path& path, std::span<const Day> days) {
  const auto curve = [&](const char* name, std::uint64_t Day::* count) {
    orrery::io::LinePlot::Curve drawn{.name = name, .dashed = count == &Day::new_cases};
    for (const Day& day : days) {
      drawn.points.push_back(
          {static_cast<double>(drawn.points.size()), static_cast<double>(day.*count)});
    }
    return drawn;
  };
  const orrery::io::LinePlot plot{
      .title = "Epidemic",
      .x = {"day"},
      .y = {"people"},
      .curves = {curve("susceptible", &Day::susceptible), curve("infectious", &Day::infectious),
                 curve("recovered", &Day::recovered), curve("new cases", &Day::new_cases)}};
  orrery::io::write_file(path, orrery::io::to_svg(plot));
}

void write_cases(const std::filesystem::path& path, std::span<const Case> cases,
                 const Population& population) {
  orrery::io::OutputFile file(path);
  file.write("id,infected_on,recovered_on\n");
  for (const Case& each : cases) {
    file.write(fmt::format(
        "{},{},{}\n", orrery::io::csv_field(population.label_of(each.person)), each.infected_on,
        each.recovered_on == Case::not_yet ? "" : std::to_string(each.recovered_on)));
  }
  file.commit();
}

}  // namespace epidemic
