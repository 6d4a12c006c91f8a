#include "cli/mpiexec/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <orrery/graph/fabric.hpp>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <string_view>
#include <system_error>

#include "cli/mpiexec/installation.hpp"
#include "cli/mpiexec/shell.hpp"

namespace mpiexec {
namespace {

namespace fs = std::filesystem;
using orrery::io::InputError;

constexpr int most_ranks = 1024;

struct Settings {
  int ranks = 0;
  std::optional<fs::path> prefix;
  bool dry_run = false;
  std::string program;
  std::vector<std::string> arguments;
};

struct Launch {
  std::map<std::string, std::string> environment;
  std::vector<std::string> command;
};

fs::path provider_folder() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* folder : {ORRERY_INSTALLED_LIBRARIES, "../lib"}) {
    if (fs::exists(programs / folder / "liborrery-fi.so")) return fs::canonical(programs / folder);
  }
  throw std::runtime_error(fmt::format(
      "there is no liborrery-fi.so in {}; Orrery builds and installs it if libfabric-dev is there",
      (programs / ORRERY_INSTALLED_LIBRARIES).lexically_normal().string()));
}

void direct_mpich(Launch& launch) {
  launch.environment["MPIR_CVAR_CH4_NETMOD"] = "ofi";
  launch.environment["MPIR_CVAR_NOLOCAL"] = "1";  // Or its own shared memory takes everything.
}

// Without `pt2pt`, windows need atomics, which only shared memory then has. Up to 5.0.8, Open MPI
// cannot use its own for them beside `cm`, so UCX's stands by.
void direct_windows(const Installation& mpi, Launch& launch) {
  if (mpi.has_message_windows) {
    launch.environment["OMPI_MCA_osc"] = "pt2pt";
  } else if (mpi.has_ucx_windows) {
    launch.environment.insert({{"OMPI_MCA_osc", "sm,rdma,ucx"},
                               {"OMPI_MCA_osc_ucx_priority", "1"},
                               {"OMPI_MCA_opal_common_ucx_devices", "any"},
                               {"OMPI_MCA_opal_common_ucx_tls", "any"},
                               {"UCX_TLS", "self,sm"}});
  }
}

// Messages take the provider whatever `btl` says.
void direct_open_mpi(const Installation& mpi, Launch& launch) {
  launch.environment.insert({{"OMPI_MCA_pml", "cm"},
                             {"OMPI_MCA_mtl", "ofi"},
                             {"OMPI_MCA_mtl_ofi_provider_include", "orrery"},
                             {"OMPI_MCA_btl", mpi.has_message_windows ? "self" : "self,sm"}});
  if (std::getenv("OMPI_MCA_osc") == nullptr) direct_windows(mpi, launch);
  // As MPICH's launcher does without being asked.
  launch.command.insert(launch.command.end(), {"--oversubscribe", "--allow-run-as-root"});
}

/// Only the ranks load the other library; the launcher keeps its own.
void substitute(const Installation& mpi, Launch& launch) {
  const char* const earlier = std::getenv("LD_PRELOAD");
  const std::string list =
      (earlier != nullptr ? earlier + std::string(":") : "") + mpi.substitute->string();
  if (mpi.family == Family::mpich) {
    launch.command.insert(launch.command.end(), {"-genv", "LD_PRELOAD", list});
  } else {
    launch.command.insert(launch.command.end(), {"-x", "LD_PRELOAD=" + list});
  }
}

int checked_ranks(const Settings& settings, const orrery::Options& runtime) {
  const int asked = settings.ranks != 0 ? settings.ranks : runtime.nodes;
  int ranks = 0;
  try {
    ranks = orrery::graph::parse_fabric(runtime.fabric, asked).topology.node_count();
  } catch (const std::invalid_argument& error) {
    throw InputError(error.what());
  }
  if (asked == 0 && ranks == 1) throw InputError("-n N is required: how many ranks to start");
  if (ranks > most_ranks) {
    throw InputError(fmt::format("{} ranks: the provider joins at most {}", ranks, most_ranks));
  }
  return ranks;
}

[[noreturn]] void hand_over(Launch launch) {
  for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  words.reserve(launch.command.size() + 1);
  for (std::string& word : launch.command) words.push_back(word.data());
  words.push_back(nullptr);
  execv(words[0], words.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + launch.command[0]);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const orrery::Options& runtime = invocation.runtime;
  if (invocation.json && !settings.dry_run) {
    throw InputError("--json needs --dry-run: otherwise standard output is the program's");
  }
  if (runtime.shuffle || runtime.measure_time ||
      !(runtime.link_load + runtime.trace + runtime.replay).empty()) {
    cli::warn("of the runtime's options, mpiexec heeds only --nodes and --fabric");
  }
  const int ranks = checked_ranks(settings, runtime);
  const std::string program = locate(settings.program);
  const Installation mpi = find_installation(program, settings.prefix);

  Launch launch{{{"FI_PROVIDER", "orrery"}, {"FI_PROVIDER_PATH", provider_folder()}},
                {mpi.launcher}};
  if (!runtime.fabric.empty()) launch.environment["ORRERY_FI_FABRIC"] = runtime.fabric;
  mpi.family == Family::mpich ? direct_mpich(launch) : direct_open_mpi(mpi, launch);
  if (mpi.substitute) substitute(mpi, launch);
  launch.command.insert(launch.command.end(), {"-n", std::to_string(ranks), program});
  launch.command.insert(launch.command.end(), settings.arguments.begin(), settings.arguments.end());
  if (!settings.dry_run) hand_over(std::move(launch));

  cli::Summary environment;
  std::string text;
  for (const auto& [name, value] : launch.environment) {
    environment.add(name, value);
    text += fmt::format("{}={} \\\n", name, for_shell({value}));
  }
  cli::Summary summary;
  summary.add("mpi", name_of(mpi.family));
  summary.add("environment", std::move(environment)).add("command", launch.command);
  summary.set_text(text + for_shell(launch.command) + '\n');
  return summary;
}

}  // namespace

std::vector<std::string> take_program_arguments(int& argc, char** argv) {
  if (argc < 2 || argv[1] != std::string_view("mpiexec")) return {};
  for (int i = 2; i < argc; ++i) {
    if (argv[i] == std::string_view("-np")) argv[i][2] = '\0';  // What many MPI users type.
    const std::string_view word = argv[i];
    if (!word.starts_with('-')) return {argv + i + 1, argv + std::exchange(argc, i + 1)};
    const bool is_flag = word == "--" || word == "--json" || word == "--dry-run" ||
                         word == "--help" || word == "--version" || word == "--measure-time";
    const bool has_value = word.find('=') != std::string_view::npos;
    if (word == "-n" || (word.starts_with("--") && !is_flag && !has_value)) ++i;
  }
  return {};
}

cli::Command command(std::vector<std::string> program_arguments) {
  cli::Command command{
      .name = "mpiexec",
      .purpose = "Run an MPI program over Orrery's transport, or at the pace of a modelled network",
      .examples = {"orrery mpiexec -n 4 ./solver input.txt",
                   "orrery mpiexec -n 4 --mpi ~/mpich --fabric fibre-channel ./solver input.txt"}};
  command.starts_runtime = false;
  Settings& settings = command.runs(run);
  settings.arguments = std::move(program_arguments);
  command.option("PROGRAM", settings.program, cli::text(), "The program, and then its arguments")
      .required = true;
  command.option("-n N", settings.ranks, cli::small_integer(1, most_ranks),
                 "Ranks to start, unless --fabric implies them");
  command.option("--mpi PREFIX", settings.prefix, cli::text(),
                 "Where MPICH or Open MPI is installed (default: the program's own MPI)");
  command.flag("--dry-run", settings.dry_run, "Print the environment and the command instead");
  return command;
}

}  // namespace mpiexec
