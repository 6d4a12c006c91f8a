#include <orrery/io/snapshot.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <stdexcept>

#include "hdf5_file.hpp"

namespace orrery::io {
namespace {

constexpr double most_particles = 1e9;
constexpr double gravity_in_cgs = 6.6743e-8;
constexpr std::size_t gadget_types = 6;

/// The first value above 0 among some attributes, which the codes keep under different names.
std::optional<double> stated(const Hdf5File& file, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (const char* group : {"Units", "Parameters", "Header", "Cosmology"}) {
      // SWIFT's Parameters are text, but go by other names.
      const std::vector<double> values = file.attribute(group, name);
      if (!values.empty() && values[0] > 0 && std::isfinite(values[0])) return values[0];
    }
  }
  return std::nullopt;
}

/// In cgs. SWIFT states its G in the units that it ran in, which need not be its snapshots'.
std::optional<double> swifts_gravity(const Hdf5File& file) {
  const auto gravity = file.attribute("PhysicalConstants/InternalUnits", "newton_G");
  const auto length = file.attribute("InternalCodeUnits", "Unit length in cgs (U_L)");
  const auto mass = file.attribute("InternalCodeUnits", "Unit mass in cgs (U_M)");
  const auto time = file.attribute("InternalCodeUnits", "Unit time in cgs (U_t)");
  if (gravity.empty() || length.empty() || mass.empty() || time.empty()) return std::nullopt;
  const double in_cgs = gravity[0] * std::pow(length[0], 3) / (mass[0] * time[0] * time[0]);
  return in_cgs > 0 && std::isfinite(in_cgs) ? std::optional(in_cgs) : std::nullopt;
}

SnapshotLabels labels_of(const Hdf5File& file) {
  SnapshotLabels labels{.box_size = stated(file, {"BoxSize"}).value_or(0)};
  if (const auto time = file.attribute("Header", "Time"); !time.empty()) labels.time = time[0];
  labels.is_comoving = stated(file, {"ComovingIntegrationOn", "Cosmological run"}) ||
                       (stated(file, {"Redshift"}) && stated(file, {"Omega0"}));

  const auto length =
      stated(file, {"UnitLength_in_cm", "Unit length in cgs (U_L)", "UnitLength_In_CGS"});
  const auto mass = stated(file, {"UnitMass_in_g", "Unit mass in cgs (U_M)", "UnitMass_In_CGS"});
  auto speed = stated(file, {"UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS"});
  const auto time = stated(file, {"Unit time in cgs (U_t)"});
  if (!speed && length && time) speed = *length / *time;
  if (length && mass && speed) {
    labels.units = CgsUnits{*length, *mass, *speed};
    labels.gravity =
        swifts_gravity(file).value_or(gravity_in_cgs) * *mass / (*length * *speed * *speed);
  }
  if (const auto own = stated(file, {"GravityConstantInternal"})) labels.gravity = own;
  return labels;
}

std::vector<double> counts_in(const Hdf5File& file) {
  std::vector<double> counts = file.attribute("Header", "NumPart_ThisFile");
  if (counts.empty()) counts = file.attribute("Header", "NumPart_Total");
  if (counts.empty()) {
    file.refuse("this is no snapshot of GADGET's or SWIFT's: it has no Header/NumPart_ThisFile");
  }
  if (!std::ranges::all_of(counts, [](double count) { return count >= 0; })) {
    file.refuse("Header/NumPart_ThisFile is negative");
  }
  for (std::size_t type = 0; type < counts.size(); ++type) {
    const std::string positions = fmt::format("PartType{}/Coordinates", type);
    if (counts[type] > 0 || !file.has(positions)) continue;
    const Hdf5File::Shape shape = file.shape_of(positions);
    if (shape.empty() || shape[0] == 0) continue;
    file.refuse(fmt::format("{} has {} rows, but the header counts none", positions, shape[0]));
  }
  return counts;
}

/// All the files of the snapshot that `input` belongs to.
std::list<Hdf5File> open_all(InputFile input) {
  const std::filesystem::path path = input.name();
  std::list<Hdf5File> files;
  const Hdf5File& named = files.emplace_back(std::move(input));
  const double count = stated(named, {"NumFilesPerSnapshot"}).value_or(1);
  if (count <= 1) return files;

  const std::string number = path.stem().extension().string();
  if (number.size() < 2 || number.find_first_not_of("0123456789", 1) != std::string::npos) {
    named.refuse(fmt::format("it is one of {} files, but is not named like snap.0.hdf5", count));
  }
  files.clear();
  for (int part = 0; part < count; ++part) {
    files.emplace_back(
        InputFile(path.parent_path() / fmt::format("{}.{}{}", path.stem().stem().string(), part,
                                                   path.extension().string())));
  }
  return files;
}

void append_type(const Hdf5File& file, std::size_t type, std::size_t count, Snapshot& snapshot) {
  const auto checked = [&](const char* name, const Hdf5File::Shape& expected) {
    std::string path = fmt::format("PartType{}/{}", type, name);
    if (const Hdf5File::Shape shape = file.shape_of(path); shape != expected) {
      file.refuse(fmt::format("{} has the shape ({}), but the header calls for ({})", path,
                              fmt::join(shape, ", "), fmt::join(expected, ", ")));
    }
    return path;
  };
  const auto has = [&](const char* name) {
    return file.has(fmt::format("PartType{}/{}", type, name));
  };
  const auto more = [count](auto& vector) {
    vector.resize(vector.size() + count);
    return &vector[vector.size() - count];
  };
  const std::string positions = checked("Coordinates", {count, 3});
  const std::string velocities = checked("Velocities", {count, 3});
  // Deflate packs a thousandfold at best, so nothing is allocated on the header's word alone.
  if (const auto bytes = file.stored_size(positions); bytes && *bytes * 1000 < count) {
    file.refuse(fmt::format("{} has {} bytes for {} particles, so it has not been written whole",
                            positions, *bytes, count));
  }
  file.read(positions, more(snapshot.positions)->data());
  file.read(velocities, more(snapshot.velocities)->data());

  const std::vector<double> table = file.attribute("Header", "MassTable");
  const char* const masses = has("DynamicalMasses") ? "DynamicalMasses" : "Masses";
  if (!has(masses) && type < table.size() && table[type] != 0) {
    std::fill_n(more(snapshot.masses), count, table[type]);
  } else {
    file.read(checked(masses, {count}), more(snapshot.masses));
  }

  std::uint64_t* const ids = more(snapshot.labels.ids);
  std::iota(ids, ids + count, snapshot.labels.ids.size() - count + 1);
  if (has("ParticleIDs")) file.read(checked("ParticleIDs", {count}), ids);
}

/// yt takes the box to start at the origin, and finds its own if there is none.
double box_around(const Snapshot& snapshot) {
  double most = 0;
  for (const auto& position : snapshot.positions) {
    if (std::ranges::min(position) < 0) return 0;
    most = std::max(most, std::ranges::max(position));
  }
  return most < snapshot.labels.box_size ? snapshot.labels.box_size : 1.05 * most;
}

void add_header(Hdf5File& file, const Snapshot& snapshot, std::span<const std::uint64_t> counts) {
  std::vector<std::uint32_t> low;
  std::vector<std::uint32_t> high;
  for (const std::uint64_t count : counts) {
    low.push_back(static_cast<std::uint32_t>(count));
    high.push_back(static_cast<std::uint32_t>(count >> 32U));
  }
  file.add_group("Header");
  file.add_attribute("Header", "NumPart_ThisFile", low);
  file.add_attribute("Header", "NumPart_Total", low);
  file.add_attribute("Header", "NumPart_Total_HighWord", high);
  file.add_attribute("Header", "MassTable", std::vector<double>(counts.size()));
  file.add_attribute("Header", "Time", snapshot.labels.time);
  file.add_attribute("Header", "BoxSize", box_around(snapshot));
  file.add_attribute("Header", "HubbleParam", 1.0);
  for (const char* name : {"Redshift", "Omega0", "OmegaLambda"}) {
    file.add_attribute("Header", name, 0.0);
  }
  for (const char* name : {"NumFilesPerSnapshot", "Flag_DoublePrecision"}) {
    file.add_attribute("Header", name, 1);
  }
  file.add_attribute("Header", "Flag_Entropy_ICs", 0);

  const SnapshotLabels& labels = snapshot.labels;
  file.add_group("Parameters");
  if (labels.gravity) file.add_attribute("Parameters", "GravityConstantInternal", *labels.gravity);
  if (!labels.units) return;
  const auto [length, mass, speed] = *labels.units;
  file.add_attribute("Parameters", "UnitLength_in_cm", length);
  file.add_attribute("Parameters", "UnitMass_in_g", mass);
  file.add_attribute("Parameters", "UnitVelocity_in_cm_per_s", speed);
  file.add_group("Units");
  file.add_attribute("Units", "Unit length in cgs (U_L)", length);
  file.add_attribute("Units", "Unit mass in cgs (U_M)", mass);
  file.add_attribute("Units", "Unit time in cgs (U_t)", length / speed);
  file.add_attribute("Units", "Unit current in cgs (U_I)", 1.0);
  file.add_attribute("Units", "Unit temperature in cgs (U_T)", 1.0);
}

}  // namespace

bool is_hdf5(InputFile& file) { return file.stream().peek() == 0x89; }

Snapshot read_snapshot(InputFile file) {
  const std::list<Hdf5File> parts = open_all(std::move(file));
  Snapshot snapshot{.labels = labels_of(parts.front())};
  std::vector<std::vector<double>> counts;
  double total = 0;
  for (const Hdf5File& part : parts) {
    counts.push_back(counts_in(part));
    total = std::accumulate(counts.back().begin(), counts.back().end(), total);
    if (total > most_particles) part.refuse("there are more than 1000000000 particles");
    snapshot.labels.counts.resize(std::max(snapshot.labels.counts.size(), counts.back().size()));
  }
  for (std::size_t type = 0; type < snapshot.labels.counts.size(); ++type) {
    auto own = counts.begin();
    for (const Hdf5File& part : parts) {
      const auto count = static_cast<std::size_t>(type < own->size() ? (*own)[type] : 0);
      if (count > 0) append_type(part, type, count, snapshot);
      snapshot.labels.counts[type] += count;
      ++own;
    }
  }
  return snapshot;
}

void write_snapshot(const std::filesystem::path& path, const Snapshot& snapshot) {
  const std::size_t total = snapshot.masses.size();
  std::vector<std::uint64_t> counts = snapshot.labels.counts;
  if (counts.empty()) counts = {0, total};
  // yt knows no more types than GADGET has, and SWIFT has one that is seldom used.
  while (counts.size() > gadget_types && counts.back() == 0) counts.pop_back();
  counts.resize(std::max(counts.size(), gadget_types));
  std::vector<std::uint64_t> ids = snapshot.labels.ids;
  if (ids.empty()) {
    ids.resize(total);
    std::iota(ids.begin(), ids.end(), 1);
  }
  if (snapshot.positions.size() != total || snapshot.velocities.size() != total ||
      ids.size() != total || std::reduce(counts.begin(), counts.end()) != total) {
    throw std::invalid_argument(path.string() + ": the snapshot's arrays and counts do not agree");
  }

  Hdf5File file(path);
  add_header(file, snapshot, counts);
  std::size_t first = 0;
  for (std::size_t type = 0; type < counts.size(); first += counts[type++]) {
    const hsize_t count = counts[type];
    if (count == 0) continue;
    const std::string group = fmt::format("PartType{}", type);
    file.add_group(group);
    file.add_dataset(group + "/Coordinates", {count, 3}, snapshot.positions[first].data());
    file.add_dataset(group + "/Velocities", {count, 3}, snapshot.velocities[first].data());
    file.add_dataset(group + "/Masses", {count}, &snapshot.masses[first]);
    file.add_dataset(group + "/ParticleIDs", {count}, &ids[first]);
  }
  file.save();
}

}  // namespace orrery::io
