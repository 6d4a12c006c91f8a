#include "cli/mpiexec/installation.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <string_view>
#include <vector>

#include <orrery/io/input_error.hpp>
#include "cli/mpiexec/shell.hpp"

namespace mpiexec {
namespace {

namespace fs = std::filesystem;
using orrery::io::InputError;
using Paths = std::vector<fs::path>;

/// The MPI library that a program asks for.
struct Linkage {
  Family family;
  fs::path library;  ///< Empty if the loader does not find it.
};

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

/// What follows the first `label` in `text`, up to the end of that line.
std::optional<std::string> rest_of_line(const std::string& text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t start = found + label.size();
  return text.substr(start, text.find('\n', start) - start);
}

Paths search_path() {
  const char* const variable = std::getenv("PATH");
  std::istringstream text(variable != nullptr ? variable : "");
  Paths folders;
  for (std::string folder; std::getline(text, folder, ':');) folders.emplace_back(folder);
  return folders;
}

std::optional<fs::path> find_program(const Paths& folders, const Paths& names) {
  for (const fs::path& folder : folders) {
    for (const fs::path& name : names) {
      const fs::path path = folder / name;
      if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return fs::absolute(path);
    }
  }
  return std::nullopt;
}

/// Empty for a script, and for a program that loads MPI later or has it built in.
std::optional<Linkage> linkage_of(const fs::path& program) {
  const std::string libraries = output_of({"ldd", program});
  for (const auto& [name, family] : {std::pair{"libmpi.so.12 => ", Family::mpich},
                                     {"libmpich.so.12 => ", Family::mpich},
                                     {"libmpi.so.40 => ", Family::open_mpi}}) {
    if (const auto rest = rest_of_line(libraries, name)) {
      const fs::path library = rest->substr(0, rest->rfind(" (0x"));
      return Linkage{family, fs::exists(library) ? fs::canonical(library) : fs::path()};
    }
  }
  return std::nullopt;
}

fs::path find_launcher(const std::optional<Linkage>& linkage,
                       const std::optional<fs::path>& prefix) {
  // Debian keeps both MPIs in one folder, under these suffixes.
  Paths names{"mpiexec"};
  if (linkage) {
    names.emplace(names.begin(),
                  linkage->family == Family::mpich ? "mpiexec.mpich" : "mpiexec.openmpi");
  }
  if (prefix) {
    if (auto found = find_program({*prefix / "bin"}, names)) return *found;
    if (auto itself = find_program({"."}, {*prefix})) return *itself;
    throw InputError(fmt::format("--mpi {}: there is no bin/mpiexec under it", prefix->string()));
  }
  Paths folders = search_path();
  if (linkage && !linkage->library.empty()) {
    const fs::path above = linkage->library.parent_path().parent_path();
    folders.insert(folders.begin(), {above / "bin", above.parent_path() / "bin"});
  }
  if (auto found = find_program(folders, names)) return *found;
  throw InputError(
      "there is no mpiexec in the PATH; install Open MPI or MPICH, or name one with --mpi PREFIX");
}

Family family_of(const fs::path& launcher) {
  const std::string version = output_of({launcher, "--version"});
  if (mentions(version, "HYDRA")) return Family::mpich;
  if (mentions(version, "OpenRTE") || mentions(version, "Open MPI")) return Family::open_mpi;
  throw InputError(
      fmt::format("{} is neither Open MPI's launcher nor MPICH's; name one of those "
                  "with --mpi PREFIX",
                  launcher.string()));
}

/// Without these checks, MPICH would run the program and quietly leave the provider out.
void check_support(Installation& mpi, const fs::path& folder) {
  const auto refuse = [&](const std::string& finding, std::string_view remedy) {
    throw InputError(fmt::format(
        "the {} of {} has no OFI support ({}), so it cannot load a libfabric provider; name one "
        "that has with --mpi PREFIX: {}",
        name_of(mpi.family), mpi.launcher.string(), finding, remedy));
  };
  if (mpi.family == Family::mpich) {
    const std::string device =
        rest_of_line(output_of({folder / "mpichversion"}), "Device:").value_or("unknown");
    if (!mentions(device, "ofi")) {
      refuse("mpichversion gives its device as " + device.substr(device.find_first_not_of(" \t")),
             "conda-forge's mpich, or a build with --with-device=ch4:ofi");
    }
    return;
  }
  const std::string parts = output_of({folder / "ompi_info", "--parsable"});
  if (!mentions(parts, "mca:mtl:ofi:")) {
    refuse("ompi_info lists no mtl ofi", "Debian's openmpi-bin, or a build with --with-ofi");
  }
  mpi.has_message_windows = mentions(parts, "mca:osc:pt2pt:");
  mpi.has_ucx_windows = mentions(parts, "mca:osc:ucx:");
}

}  // namespace

std::string name_of(Family family) { return family == Family::mpich ? "MPICH" : "Open MPI"; }

std::string locate(const std::string& program) {
  const bool is_path = mentions(program, "/");
  Paths folders = is_path ? Paths() : search_path();
  folders.emplace_back(".");
  const auto path = find_program(folders, {program});
  if (!path) throw InputError(program + ": there is no such program, or it is not executable");
  return is_path ? program : path->string();
}

Installation find_installation(const std::string& program, const std::optional<fs::path>& prefix) {
  const std::optional<Linkage> linkage = linkage_of(program);
  Installation mpi{.launcher = find_launcher(linkage, prefix).lexically_normal()};
  mpi.family = family_of(mpi.launcher);
  if (linkage && linkage->family != mpi.family) {
    throw InputError(fmt::format(
        "{} is linked to {}, but {} belongs to {}; name the right MPI with --mpi PREFIX", program,
        name_of(linkage->family), mpi.launcher.string(), name_of(mpi.family)));
  }
  const fs::path folder = fs::canonical(mpi.launcher).parent_path();
  check_support(mpi, folder);

  const char* const name = mpi.family == Family::mpich ? "libmpi.so.12" : "libmpi.so.40";
  for (const char* libraries : {"lib", "lib64"}) {
    const fs::path own = folder.parent_path() / libraries / name;
    if (linkage && fs::exists(own) && fs::canonical(own) != linkage->library) mpi.substitute = own;
  }
  return mpi;
}

}  // namespace mpiexec
