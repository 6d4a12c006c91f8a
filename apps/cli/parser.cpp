#include "cli/parser.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <orrery/cluster.hpp>
#include "cli/job.hpp"

namespace cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  const bool positional = !option.name.starts_with('-');
  const auto assign = [&option, positional](const std::string& word) {
    if (!positional && word.starts_with("--")) {
      throw orrery::io::InputError(fmt::format("{} needs a value before {}", option.name, word));
    }
    try {
      option.assign(word);
    } catch (const orrery::io::InputError& error) {
      throw orrery::io::InputError(fmt::format("{} {}: {}", option.name, word, error.what()));
    }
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

/// Declares `command` and all below it. Parsing then points `chosen` at the one to run.
void declare(CLI::App& app, const Command& command, const Command& shared, const Command*& chosen) {
  for (const Option& option : command.options) declare(app, option);
  app.set_version_flag("--version", "orrery " ORRERY_VERSION, "Print the version and exit");
  app.footer(fmt::format("{}Examples:\n  {}\n",
                         command.action ? "Runtime:\n" + orrery::options_help() + '\n' : "",
                         fmt::join(examples_of(command), "\n  ")));
  app.require_subcommand(0, 1);
  for (const Command& below : command.subcommands) {
    declare(*app.add_subcommand(below.name, below.purpose)->group("Commands"), below, shared,
            chosen);
  }
  for (const Option& option : shared.options) declare(app, option);
  if (command.action) app.callback([&] { chosen = &command; });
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

void print(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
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
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  const Command* chosen = nullptr;
  declare(app, program, shared, chosen);

  try {
    const std::vector<std::string>& words = invocation.runtime.arguments;
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));  // As CLI11 wants them.
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw orrery::io::InputError(complaint(app, error));
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }

  const auto conclude = [&](const Summary& summary, int status) {
    print(invocation.json ? summary.json() : summary.text());
    return status;
  };
  try {
    return conclude(chosen->action(invocation), 0);
  } catch (const Stopped& stopped) {
    // Ctrl-C ends the program that reads the output too, and the run is saved all the same.
    std::fputs((invocation.json ? stopped.summary.json() : stopped.summary.text()).c_str(), stdout);
    return stopped.status;
  }
}

}  // namespace

int dispatch(const Command& program, int argc, const char* const* argv) {
  const auto fail = [&](const char* cause, int status) {
    fmt::print(stderr, "{}: {}\n", program.name, cause);
    return status;
  };
  try {
    return parse_and_run(program, argc, argv);
  } catch (const orrery::io::InputError& error) {
    return fail(error.what(), 2);
  } catch (const orrery::UsageError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace cli
