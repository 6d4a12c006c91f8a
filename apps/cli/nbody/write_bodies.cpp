#include "cli/nbody/write_bodies.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include <orrery/io/npy.hpp>
#include <orrery/io/output_file.hpp>

#include "cli/command.hpp"

namespace nbody {
namespace {

using Columns = std::array<double, 7>;

void write_csv(const std::filesystem::path& path, std::span<const Body> bodies) {
  orrery::io::OutputFile file(path);
  file.write("mass,x,y,z,vx,vy,vz\n");
  for (const Body& body : bodies) {
    file.write(fmt::format("{}\n", fmt::join(std::bit_cast<Columns>(body), ",")));
  }
  file.commit();
}

void write_npy(const std::filesystem::path& path, std::span<const Body> bodies) {
  orrery::io::NpyWriter<double> file(path, {bodies.size(), std::tuple_size_v<Columns>});
  for (const Body& body : bodies) file.write(std::bit_cast<Columns>(body));
  file.commit();
}

void write_vtp(const std::filesystem::path& path, std::span<const Body> bodies) {
  orrery::io::OutputFile file(path);
  const auto array = [&](std::string_view name, std::size_t first, std::size_t count) {
    file.write(fmt::format(
        "<DataArray type=\"Float64\" Name=\"{}\" NumberOfComponents=\"{}\" format=\"ascii\">\n",
        name, count));
    for (const Body& body : bodies) {
      const auto columns = std::bit_cast<Columns>(body);
      file.write(fmt::format("{}\n", fmt::join(std::span(columns).subspan(first, count), " ")));
    }
    file.write("</DataArray>\n");
  };
  const auto counting = [&](std::string_view name, std::size_t first) {
    file.write(fmt::format("<DataArray type=\"Int64\" Name=\"{}\" format=\"ascii\">\n", name));
    for (std::size_t i = 0; i < bodies.size(); ++i) file.write(fmt::format("{}\n", first + i));
    file.write("</DataArray>\n");
  };

  file.write(fmt::format(
      "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"0.1\">\n<PolyData>\n"
      "<Piece NumberOfPoints=\"{0}\" NumberOfVerts=\"{0}\">\n<PointData>\n",
      bodies.size()));
  array("mass", 0, 1);
  array("velocity", 4, 3);
  file.write("</PointData>\n<Points>\n");
  array("position", 1, 3);
  // ParaView draws only the points that belong to a cell.
  file.write("</Points>\n<Verts>\n");
  counting("connectivity", 0);
  counting("offsets", 1);
  file.write("</Verts>\n</Piece>\n</PolyData>\n</VTKFile>\n");
  file.commit();
}

}  // namespace

void write_bodies(const std::filesystem::path& path, std::span<const Body> bodies) {
  const std::string extension = cli::extension_of(path);
  if (extension == ".npy") return write_npy(path, bodies);
  if (extension == ".vtp") return write_vtp(path, bodies);
  write_csv(path, bodies);
}

}  // namespace nbody
