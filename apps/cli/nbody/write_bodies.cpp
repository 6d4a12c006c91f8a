#include "cli/nbody/write_bodies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include <orrery/io/npy.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/table_syntax.hpp>
#include <orrery/io/vtk.hpp>

#include "cli/command.hpp"

namespace nbody {
namespace {

using orrery::gravity::Body;
using Columns = std::array<double, 7>;
using Triple = std::array<double, 3>;

void write_csv(const std::filesystem::path& path, std::span<const Body> bodies,
               const Units& units) {
  orrery::io::OutputFile file(path);
  const auto heading = [](std::string_view name, const std::string& unit) {
    return unit.empty() ? std::string(name)
                        : orrery::io::csv_field(fmt::format("{} ({})", name, unit));
  };
  const std::array headings{heading("mass", units.mass), heading("x", units.length),
                            heading("y", units.length),  heading("z", units.length),
                            heading("vx", units.speed),  heading("vy", units.speed),
                            heading("vz", units.speed)};
  const std::optional<double> implied = units.are_stated() ? units.gravity() : 1;
  const bool states_g = units.constant && units.constant != implied;
  file.write(fmt::format("{}{}\n", fmt::join(headings, ","),
                         states_g ? fmt::format(",{}", constant_name) : ""));
  const std::string last_field = states_g ? fmt::format(",{}", *units.constant) : "";
  for (const Body& body : bodies) {
    file.write(fmt::format("{}{}\n", fmt::join(std::bit_cast<Columns>(body), ","), last_field));
  }
  file.commit();
}

void write_npy(const std::filesystem::path& path, std::span<const Body> bodies, double gravity) {
  orrery::io::NpyWriter<double> file(
      path, {bodies.size(), std::tuple_size_v<Columns>},
      gravity == 1 ? "" : fmt::format("{} = {}", constant_name, gravity));
  for (const Body& body : bodies) file.write(std::bit_cast<Columns>(body));
  file.commit();
}

void write_vtp(const std::filesystem::path& path, std::span<const Body> bodies, double gravity) {
  orrery::io::VtkPoints points{bodies.size(),
                               {{.name = "mass"}, {.name = "velocity", .components = 3}}};
  if (gravity != 1) points.constants[constant_name] = gravity;
  orrery::io::VtkWriter file(path, points);
  for (const Body& body : bodies) file.write(std::bit_cast<Triple>(body.position));
  for (const Body& body : bodies) file.write(std::array{body.mass});
  for (const Body& body : bodies) file.write(std::bit_cast<Triple>(body.velocity));
  file.commit();
}

void write_hdf5(const std::filesystem::path& path, std::span<const Body> bodies,
                const orrery::io::SnapshotLabels& labels, double elapsed) {
  orrery::io::Snapshot snapshot{labels};
  snapshot.labels.time += elapsed;
  for (const Body& body : bodies) {
    snapshot.masses.push_back(body.mass);
    snapshot.positions.push_back(std::bit_cast<Triple>(body.position));
    snapshot.velocities.push_back(std::bit_cast<Triple>(body.velocity));
  }
  orrery::io::write_snapshot(path, snapshot);
}

}  // namespace

void write_bodies(const std::filesystem::path& path, std::span<const Body> bodies,
                  const Units& units, const orrery::io::SnapshotLabels& labels, double elapsed) {
  const std::string extension = cli::extension_of(path);
  if (extension == ".npy") return write_npy(path, bodies, labels.gravity.value_or(1));
  if (extension == ".vtp") return write_vtp(path, bodies, labels.gravity.value_or(1));
  if (extension == ".hdf5" || extension == ".h5") return write_hdf5(path, bodies, labels, elapsed);
  write_csv(path, bodies, units);
}

void write_forces(const std::filesystem::path& path,
                  std::span<const orrery::gravity::Field> fields) {
  using Row = std::array<double, 4>;
  orrery::io::NpyWriter<double> file(path, {fields.size(), std::tuple_size_v<Row>});
  for (const orrery::gravity::Field& field : fields) file.write(std::bit_cast<Row>(field));
  file.commit();
}

}  // namespace nbody
