#include "cli/nbody/read_bodies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>

#include <orrery/io/npy.hpp>
#include <orrery/io/vtk.hpp>

#include "cli/command.hpp"
#include "cli/nbody/columns.hpp"
#include "cli/nbody/dates.hpp"

namespace nbody {
namespace {

using orrery::gravity::Body;
using orrery::io::Column;
using orrery::io::InputError;
using orrery::io::Table;

constexpr std::size_t most_bodies = 1'000'000'000;

/// Names the place of a body in its file, such as "line 4".
struct Origins {
  std::string file;
  std::vector<std::size_t> lines;  ///< Empty for a file that has none.

  std::string of(std::size_t body) const {
    return lines.empty() ? fmt::format("row {}", body + 1) : fmt::format("line {}", lines[body]);
  }
  [[noreturn]] void refuse(std::size_t body, std::string_view cause) const {
    if (!lines.empty()) throw InputError(file, lines[body], cause);
    throw InputError(fmt::format("{}: {}: {}", file, of(body), cause));
  }
};

/// Massless bodies exert no force, and so may share a place with each other.
void refuse_coincident(std::span<const Body> bodies, const Origins& origins) {
  const auto place = [&](std::size_t i) {
    return std::tuple(bodies[i].position.x, bodies[i].position.y, bodies[i].position.z);
  };
  std::vector<std::size_t> order(bodies.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place);
  const auto twin = std::ranges::adjacent_find(order, [&](std::size_t a, std::size_t b) {
    return place(a) == place(b) && bodies[a].mass + bodies[b].mass > 0;
  });
  if (twin == order.end()) return;
  origins.refuse(twin[1],
                 fmt::format("this body is at the same place as the one on {}, so the force "
                             "between them is infinite; remove one, or give --softening",
                             origins.of(twin[0])));
}

void check_bodies(const BodyFile& file, const Origins& origins, const Reading& reading) {
  for (std::size_t i = 0; i < file.bodies.size(); ++i) {
    const Body& body = file.bodies[i];
    if (!std::isfinite(body.mass) || !is_finite(body.position) || !is_finite(body.velocity)) {
      origins.refuse(i, "a number is not finite");
    }
    if (body.mass >= 0) continue;
    origins.refuse(i, fmt::format("the mass, {}, is negative; if the columns are not {}, name them "
                                  "with --columns",
                                  body.mass, file.columns));
  }
  if (const double g = file.units.constant.value_or(1); !std::isfinite(g) || g <= 0) {
    throw InputError(
        fmt::format("{}: its {} is not a positive number", origins.file, constant_name));
  }
  if (!reading.softened) refuse_coincident(file.bodies, origins);
}

/// Many tables start with their number of bodies, alone on a line.
std::optional<std::uint64_t> stated_count(std::string_view text) {
  orrery::io::RowSplitter rows(text, ' ');
  while (rows.next() && rows.fields().empty()) {
  }
  return rows.fields().size() == 1 ? orrery::io::parse_id(rows.fields()[0]) : std::nullopt;
}

std::string_view lines_above(std::size_t line, std::string_view text) {
  orrery::io::RowSplitter rows(text, ' ');
  while (rows.next()) {
    if (rows.line() >= line) return text.substr(0, rows.text().data() - &text.front());
  }
  return text;
}

BodyFile read_table(orrery::io::InputFile& input, const Reading& reading, Origins& origins) {
  std::string text = orrery::io::read_text(input);
  const std::optional<std::uint64_t> count = stated_count(text);
  const std::string start = text.substr(0, 1U << 16U);
  Table table(input.name(), std::move(text), body_format(reading));
  const std::string where = fmt::format("{}:{}", input.name(), table.layout().top_line());
  const bool is_named =
      !std::ranges::all_of(table.columns(), &std::string::empty, &Column::heading);
  const Places places = is_named ? named_places(where, table.columns(), reading)
                                 : usual_places(where, table.columns());
  BodyFile file{.columns = places.text(), .units = units_of(where, table.columns(), places)};
  file.stray_unit = unit_named_in(lines_above(table.layout().first_line, start));

  const std::function<bool()> is_wanted = row_filter(table, reading.where);
  RepeatCheck repeats(table, places, reading);
  const std::optional<std::size_t> constants = table.find(constant_name);
  std::vector<double> ids;
  std::size_t rows = 0;
  for (; table.next(); ++rows) {
    if (!is_wanted()) continue;
    file.bodies.push_back(places.body([&](std::size_t column) { return table.number(column); }));
    origins.lines.push_back(table.line());
    repeats.see(file.bodies.back().mass);
    if (places.id) ids.push_back(table.number(*places.id));
    if (!constants) continue;
    const double constant = table.number(*constants);
    if (file.units.constant.value_or(constant) != constant) {
      table.fail_at(*constants, "G has to be the same in every row");
    }
    file.units.constant = constant;
  }
  if (file.bodies.empty()) {
    input.refuse(rows == 0 ? "there are no rows below the header"
                           : fmt::format("no row has {}", reading.where));
  }
  if (places.are_assumed)
    check_usual_order(where, places, file.bodies, std::move(ids), count.has_value());
  repeats.refuse_repeats();
  if (count && *count != rows && table.layout().header_line == 0) {
    input.refuse(
        fmt::format("the first line may count {} bodies, but the table has {}; correct or "
                    "remove that line, or the rows to spare",
                    *count, rows));
  }
  return file;
}

/// Seven columns are in the order that `--out` writes, whatever their numbers.
BodyFile read_npy(orrery::io::InputFile input, const Reading& reading) {
  const std::string name = input.name();
  orrery::io::NpyReader array(std::move(input));
  const std::vector<std::size_t>& shape = array.shape();
  const std::vector<std::string> headings = orrery::io::split_names(reading.columns);
  const std::size_t width = headings.empty() ? quantities : headings.size();
  if (shape.size() != 2 || shape[0] == 0 || shape[0] > most_bodies || shape[1] != width) {
    throw InputError(fmt::format(
        "{}: expected a row of {} numbers for each of 1 to {} bodies, but the shape is ({}); "
        "--columns names other columns than m,x,y,z,vx,vy,vz",
        name, width, most_bodies, fmt::join(shape, ", ")));
  }
  std::vector<Column> columns(width, {.content = Column::Content::numbers});
  for (std::size_t i = 0; i < headings.size(); ++i) columns[i].heading = headings[i];
  const Places places =
      headings.empty() ? usual_places(name, columns) : named_places(name, columns, reading);

  BodyFile file{.columns = places.text()};
  const std::string start = fmt::format("{} = ", constant_name);
  if (const std::string_view comment = array.comment(); comment.starts_with(start)) {
    file.units.constant = orrery::io::parse_number(comment.substr(start.size())).value_or(NAN);
  }
  std::vector<double> row(width);
  while (file.bodies.size() < shape[0]) {
    array.read(row);
    file.bodies.push_back(places.body([&](std::size_t column) { return row[column]; }));
  }
  return file;
}

BodyFile read_vtp(const std::filesystem::path& path) {
  const orrery::io::VtkPointsReader points(path);
  orrery::io::NumberReader positions = points.positions();
  orrery::io::NumberReader masses = points.open("mass", 1);
  orrery::io::NumberReader velocities = points.open("velocity", 3);
  BodyFile file{.columns = "m,x,y,z,vx,vy,vz",
                .units = {.constant = points.constant(constant_name)}};
  while (file.bodies.size() < points.count()) {
    std::array<double, quantities> row{};
    masses.read(std::span(row).subspan(mass, 1));
    positions.read(std::span(row).subspan(x, 3));
    velocities.read(std::span(row).subspan(vx, 3));
    file.bodies.push_back(std::bit_cast<Body>(row));
  }
  return file;
}

BodyFile read_hdf5(orrery::io::InputFile input) {
  const std::string name = input.name();
  orrery::io::Snapshot snapshot = orrery::io::read_snapshot(std::move(input));
  if (snapshot.masses.empty()) throw InputError(name + ": there are no particles");
  BodyFile file{.columns = "m,x,y,z,vx,vy,vz", .labels = std::move(snapshot.labels)};
  file.bodies.reserve(snapshot.masses.size());
  for (std::size_t i = 0; i < snapshot.masses.size(); ++i) {
    file.bodies.push_back({snapshot.masses[i],
                           std::bit_cast<orrery::gravity::Vector>(snapshot.positions[i]),
                           std::bit_cast<orrery::gravity::Vector>(snapshot.velocities[i])});
  }
  return file;
}

}  // namespace

BodyFile read_bodies(const std::filesystem::path& path, const Reading& reading) {
  const std::string extension = cli::extension_of(orrery::io::without_gz(path));
  orrery::io::InputFile input(path);
  if (extension == ".pvd") input.refuse("this lists snapshots; name one of its .vtp files");
  const bool is_npy = orrery::io::NpyReader::recognises(input);
  const bool is_hdf5 = orrery::io::is_hdf5(input) || extension == ".hdf5" || extension == ".h5";
  const bool has_names = is_hdf5 || extension == ".vtp";
  if ((is_npy || has_names) && !reading.where.empty()) {
    input.refuse("--where goes only with a table");
  }
  if (has_names && !reading.columns.empty()) {
    input.refuse("its arrays have names, so --columns does not go with it");
  }

  Origins origins{path.string()};
  BodyFile file = is_npy                ? read_npy(std::move(input), reading)
                  : is_hdf5             ? read_hdf5(std::move(input))
                  : extension == ".vtp" ? read_vtp(path)
                                        : read_table(input, reading, origins);
  check_bodies(file, origins, reading);
  return file;
}

}  // namespace nbody
