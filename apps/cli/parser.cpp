#include "cli/parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <orrery/cluster.hpp>
#include <orrery/error.hpp>
#include <orrery/io/restore_point.hpp>

#include "cli/file_check.hpp"
#include "cli/help_layout.hpp"
#include "cli/job.hpp"

namespace cli {
namespace {

/// What parsing finds out, beside the options' values.
struct Parsed {
  const Command* command = nullptr;
  std::vector<NamedFile> files;
};

void declare(CLI::App& app, const Option& option, Parsed& parsed) {
  const bool positional = option.is_positional();
  const auto assign = [&option, &parsed, positional](const std::string& word) {
    if (!positional && word.starts_with("--")) {
      throw orrery::io::InputError(fmt::format("{} needs a value before {}", option.name, word));
    }
    try {
      option.assign(word);
    } catch (const orrery::io::InputError& error) {
      throw orrery::io::InputError(fmt::format("{} {}: {}", option.name, word, error.what()));
    }
    if (option.file_use != FileUse::none) parsed.files.push_back({option, word});
  };
  if (!positional && option.placeholder.empty()) {
    app.add_flag_callback(option.name, [assign] { assign(""); }, option.help);
    return;
  }
  const auto assign_all = [assign](const CLI::results_t& words) {
    std::ranges::for_each(words, assign);
    return true;
  };
  CLI::Option* const added = app.add_option(option.name, CLI::callback_t(assign_all), option.help);
  added->type_name(option.placeholder)->required(option.required);
  if (option.repeatable) {
    added->take_all()->allow_extra_args(positional);
  } else if (!positional) {
    added->take_last();  // As the runtime's flags do.
  }
}

/// Its own, or else the first of each command below it.
std::vector<std::string> examples_of(const Command& command) {
  if (!command.examples.empty()) return command.examples;
  std::vector<std::string> examples;
  for (const Command& below : command.subcommands) {
    const std::vector<std::string> own = examples_of(below);
    if (!own.empty()) examples.push_back(own.front());
  }
  return examples;
}

/// Declares `command` and all below it.
void declare(CLI::App& app, const Command& command, const Command& shared, Parsed& parsed) {
  for (const Option& option : command.options) declare(app, option, parsed);
  app.set_version_flag("--version", "orrery " ORRERY_VERSION, "Print the version and exit");
  app.footer(fmt::format("{}Examples:\n  {}\n",
                         command.action ? "Runtime:\n" + orrery::options_help() + '\n' : "",
                         fmt::join(examples_of(command), "\n  ")));
  app.require_subcommand(0, 1);
  for (const Command& below : command.subcommands) {
    declare(*app.add_subcommand(below.name, below.purpose)->group("Commands"), below, shared,
            parsed);
  }
  for (const Option& option : shared.options) declare(app, option, parsed);
  if (command.action) app.callback([&] { parsed.command = &command; });
}

/// A bad value is named before what is missing, which newer versions of CLI11 look for first.
void assign_given(CLI::App& app) {
  for (CLI::Option* const option : app.get_options()) {
    if (option->count() > 0 && !option->get_callback_run()) option->run_callback();
  }
  for (CLI::App* const below : app.get_subcommands()) assign_given(*below);
}

/// A word that was not understood is named first, since it may be why something else is missing.
std::string complaint(const CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* app = &program;
  std::string command = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command += ' ' + app->get_name();
  }
  std::vector<std::string> strays = program.remaining(true);
  std::erase(strays, "--");
  std::string cause = error.what();
  if (error.get_name() == "ArgumentMismatch" && cause.ends_with(" missing")) {
    cause = cause.substr(0, cause.find(':')) + " needs a value";
  } else if (!strays.empty()) {
    const bool has_commands = !app->get_subcommands(nullptr).empty();
    cause = fmt::format("{} '{}'",
                        strays.front().starts_with('-') ? "unknown option"
                        : has_commands                  ? "unknown command"
                                                        : "unexpected argument",
                        strays.front());
  }
  return fmt::format("{}; see {} --help", cause, command);
}

int status_of(const std::exception& error) {
  if (const auto* const exit = dynamic_cast<const orrery::Exit*>(&error)) return exit->status();
  const bool is_refusal = dynamic_cast<const orrery::io::InputError*>(&error) != nullptr ||
                          dynamic_cast<const orrery::UsageError*>(&error) != nullptr;
  return is_refusal ? 2 : 1;
}

void print(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
  }
}

/// They may have come from variables as well as from flags.
void add_runtime_files(const orrery::Options& runtime, std::vector<NamedFile>& files) {
  const auto add = [&](const char* flag, const char* variable, const std::string& file,
                       FileUse use) {
    const char* const value = std::getenv(variable);
    const std::string name =
        value != nullptr && value == file ? fmt::format("{} ({})", flag, variable) : flag;
    if (!file.empty()) files.push_back({{.name = name, .file_use = use}, file});
  };
  add("--trace", "ORRERY_TRACE", runtime.trace, FileUse::output);
  add("--link-load", "ORRERY_LINK_LOAD", runtime.link_load, FileUse::output);
  add("--replay", "ORRERY_REPLAY", runtime.replay, FileUse::input);
}

orrery::io::RestorePoint restore_point(const std::string& file) try {
  return orrery::io::RestorePoint(file);
} catch (const std::system_error& error) {
  throw orrery::io::InputError(error.what());
}

/// A command may refuse its input after a runtime has started, and so has replaced these files.
Summary run_with_runtime(const Command& command, const Invocation& invocation) {
  const orrery::io::RestorePoint trace = restore_point(invocation.runtime.trace);
  const orrery::io::RestorePoint link_load = restore_point(invocation.runtime.link_load);
  try {
    return command.action(invocation);
  } catch (const std::exception& error) {
    if (status_of(error) == 2) {
      trace.restore();
      link_load.restore();
    }
    throw;
  }
}

int parse_and_run(const Command& program, int argc, const char* const* argv) {
  Invocation invocation{.runtime = orrery::enter_job(argc, argv)};
  invocation.runtime.exit_when_stuck = true;
  Command shared;
  shared.option("--seed N", invocation.seed, unsigned_integer(),
                "Seed of the model's own randomness (default 1)");
  shared.flag("--json", invocation.json, "Print the result as one JSON object");

  CLI::App app(program.purpose, program.name);
  app.formatter(std::make_shared<HelpLayout>());
  Parsed parsed;
  declare(app, program, shared, parsed);

  try {
    const std::vector<std::string>& words = invocation.runtime.arguments;
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));  // As CLI11 wants them.
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    if (error.get_name() == "RequiredError") assign_given(app);
    throw orrery::io::InputError(complaint(app, error));
  }
  if (parsed.command == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }

  const Command& command = *parsed.command;
  if (command.starts_runtime) add_runtime_files(invocation.runtime, parsed.files);
  check_files(parsed.files);

  const auto conclude = [&](const Summary& summary, int status) {
    print(invocation.json ? summary.json() : summary.text());
    return status;
  };
  try {
    return conclude(
        command.starts_runtime ? run_with_runtime(command, invocation) : command.action(invocation),
        0);
  } catch (const Stopped& stopped) {
    // Ctrl-C ends the program that reads the output too, and the run is saved all the same.
    std::fputs((invocation.json ? stopped.summary.json() : stopped.summary.text()).c_str(), stdout);
    return stopped.status;
  }
}

}  // namespace

int dispatch(const Command& program, int argc, const char* const* argv) {
  const auto fail = [&](const char* cause, int status) {
    std::fprintf(stderr, "%s: %s\n", program.name.c_str(), cause);
    return status;
  };
  // `ulimit -f` is then a full disk like any other. Unlike SIG_IGN, it is not passed on by `exec`.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
  try {
    return parse_and_run(program, argc, argv);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; make the job smaller, or give it more memory or more hosts", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), status_of(error));
  }
}

}  // namespace cli
