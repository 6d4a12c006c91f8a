#include <orrery/io/words.hpp>
#include <orrery/net/detail/cores.hpp>
#include <orrery/options.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>

// The flags are picked out one by one, rather than by a parser that owns the command line, because
// every other argument is the program's: whatever its form, it must come through as it was.

namespace orrery {

namespace {

template <std::integral Number>
Number whole_number(std::string_view text, Number least, Number most) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    throw UsageError(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return number;
}

std::size_t byte_count(std::string_view text) {
  if (const std::int64_t bytes = io::byte_count(text).value_or(0); bytes > 0) return bytes;
  throw UsageError("expected a size such as 500MB or 4GiB");
}

/// Stands for `--nodes auto` until the other flags are known.
constexpr int automatic_nodes = -1;

int node_count_in(std::string_view text) try {
  return text == "auto" ? automatic_nodes : whole_number(text, 1, 1 << 20);
} catch (const UsageError& error) {
  throw UsageError(fmt::format("{}, or auto", error.what()));
}

/// One for each usable core, or for as many as a node has workers. An MPI job, a fabric or a trace
/// has a count of its own.
int automatic_node_count(const Options& options) {
  constexpr int most = 256;  // The rings of many more would not fit their budget.
  const bool is_local =
      options.transport == Transport::threads || options.transport == Transport::shm;
  if (!is_local || !options.replay.empty()) return 0;
  return std::clamp(net::detail::Cores::of_this_process().usable() / options.workers, 1, most);
}

Transport transport_named(std::string_view name) {
  if (name == "threads") return Transport::threads;
  if (name == "shm") return Transport::shm;
  if (name == "mpi") return Transport::mpi;
  if (name == "switch") return Transport::emulated_switch;
  throw UsageError("expected threads, shm, mpi or switch");
}

struct Flag {
  std::string_view name;
  const char* variable;
  std::string_view value;  ///< Empty for a flag that takes none. Its variable is 0 or 1.
  std::string_view help;
  void (*apply)(Options& options, std::string_view text);
};

constexpr std::array flags{
    Flag{"--nodes", "ORRERY_NODES", "N", "Event loops to run, or auto for one a core (1)",
         [](Options& o, std::string_view text) { o.nodes = node_count_in(text); }},
    Flag{"--workers", "ORRERY_WORKERS", "N", "Threads for each node's kernels (1)",
         [](Options& o, std::string_view text) { o.workers = whole_number(text, 1, 1024); }},
    Flag{"--transport", "ORRERY_TRANSPORT", "NAME",
         "threads, shm, mpi or switch (threads; mpi under mpirun)",
         [](Options& o, std::string_view text) { o.transport = transport_named(text); }},
    Flag{"--memory-cap", "ORRERY_MEMORY_CAP", "SIZE", "Messages that may wait on a node (1GB)",
         [](Options& o, std::string_view text) { o.memory_cap = byte_count(text); }},
    Flag{"--host-timeout", "ORRERY_HOST_TIMEOUT", "SECONDS",
         "On mpi, how long a host may be silent; 0 for ever (10)",
         [](Options& o, std::string_view text) {
           o.host_timeout = std::chrono::seconds(whole_number(text, 0, 86'400));
         }},
    Flag{"--fabric", "ORRERY_FABRIC", "SHAPE", "The switch's network, such as mesh:4x6 (crossbar)",
         [](Options& o, std::string_view text) { o.fabric = text; }},
    Flag{"--shuffle", "ORRERY_SHUFFLE", "SEED", "On the switch, deliver in a random legal order",
         [](Options& o, std::string_view text) {
           o.shuffle = whole_number<std::uint64_t>(text, 0, UINT64_MAX);
         }},
    Flag{"--measure-time", "ORRERY_MEASURE_TIME", "", "On the switch, charge handlers' real time",
         [](Options& o, std::string_view text) { o.measure_time = whole_number(text, 0, 1) == 1; }},
    Flag{"--link-load", "ORRERY_LINK_LOAD", "FILE", "On the switch, draw the links' load as SVG",
         [](Options& o, std::string_view text) { o.link_load = text; }},
    Flag{"--trace", "ORRERY_TRACE", "FILE", "Record which event caused which",
         [](Options& o, std::string_view text) { o.trace = text; }},
    Flag{"--replay", "ORRERY_REPLAY", "FILE", "Run again, on the switch, in a trace's order",
         [](Options& o, std::string_view text) { o.replay = text; }},
};

void apply(const Flag& flag, std::string_view place, std::string_view text, Options& options) {
  try {
    flag.apply(options, text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is '{}': {}", place, text, error.what()));
  }
}

}  // namespace

Options parse_options(int argc, const char* const* argv) {
  Options options{.exit_when_stuck = true};
  std::array<bool, flags.size()> given{};
  bool ours = true;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    const std::string_view name = word.substr(0, word.find('='));
    const auto* const flag = std::ranges::find(flags, name, &Flag::name);
    ours = ours && word != "--";
    if (!ours || flag == flags.end()) {
      options.arguments.emplace_back(word);
      continue;
    }
    given[flag - flags.begin()] = true;
    if (name != word) {
      apply(*flag, name, word.substr(name.size() + 1), options);
    } else if (flag->value.empty()) {
      apply(*flag, name, "1", options);
    } else if (i + 1 < argc) {
      apply(*flag, name, argv[++i], options);
    } else {
      throw UsageError(fmt::format("{} needs a value: {} {}", name, name, flag->value));
    }
  }
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const char* const text = std::getenv(flags[i].variable);
    if (!given[i] && text != nullptr && *text != '\0') {
      apply(flags[i], flags[i].variable, text, options);
    }
  }
  if (options.nodes == automatic_nodes) options.nodes = automatic_node_count(options);
  return options;
}

std::string options_help() {
  std::string help;
  for (const Flag& flag : flags) {
    help += fmt::format("  {:<28}{}\n", fmt::format("{} {}", flag.name, flag.value), flag.help);
  }
  return help;
}

}  // namespace orrery
