#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <orrery/options.hpp>

#include <orrery/io/input_error.hpp>
#include "cli/summary.hpp"

namespace cli {

/// What every command is told besides its own settings.
struct Invocation {
  std::uint64_t seed = 1;
  bool json = false;
  orrery::Options runtime;  ///< From `--nodes`, `--transport` and the like.
};

/// Turns one word of the command line into a value, or throws an `InputError` that says what was
/// expected. The parser adds the option's name and the word.
template <class T>
using Reader = std::function<T(const std::string& word)>;

Reader<std::string> text();
Reader<double> number();  ///< Any finite number.
Reader<double> positive();
Reader<double> between(double least, double most);
Reader<std::int64_t> integer(std::int64_t least, std::int64_t most = INT64_MAX);
Reader<int> small_integer(int least, int most = INT32_MAX);
Reader<std::uint64_t> unsigned_integer();
Reader<std::int64_t> bytes(std::int64_t least, std::int64_t most = INT64_MAX);  ///< Such as 64KiB.
/// A file that can be written, so that a bad path is refused before the run and not after it.
/// Its extension must be one of `extensions` (such as ".png"), if any are given.
Reader<std::filesystem::path> output_file(std::vector<std::string> extensions = {});

/// The extension of `path` in lower case, as `output_file` sees it.
std::string extension_of(const std::filesystem::path& path);

/// Says something on standard error that does not stop the run.
void warn(std::string_view message);

/// A flag, an option with a value, or (if its name has no dashes) a positional argument.
struct Option {
  std::string name;
  std::string placeholder;  ///< Stands for the value in the help. Empty for a flag.
  std::string help;
  std::function<void(const std::string&)> assign;
  bool required = false;
  bool repeatable = false;
};

/// A command of the `orrery` program, described as data so that only the parser includes CLI11.
///
///     cli::Command command{.name = "life", .purpose = "Run Conway's Life"};
///     Settings& settings = command.runs(run);  // Summary run(const Settings&, const Invocation&)
///     command.option("FILE", settings.pattern, cli::text(), "The pattern").required = true;
///     command.option("--steps N", settings.steps, cli::integer(0), "Generations to run");
///
/// A command that has subcommands runs nothing itself. An `InputError` ends the program with
/// status 2, and any other exception with status 1.
struct Command {
  std::string name;
  std::string purpose;
  std::vector<std::string> examples;
  std::vector<Command> subcommands;
  std::vector<Option> options;
  std::function<Summary(const Invocation&)> action;

  /// Sets the action, and returns the settings that it will be given, for options to point into.
  template <std::default_initializable Settings>
  Settings& runs(Summary (*run)(const Settings&, const Invocation&)) {
    auto settings = std::make_shared<Settings>();
    action = [run, settings](const Invocation& invocation) { return run(*settings, invocation); };
    return *settings;
  }

  /// `usage` is "--name PLACEHOLDER", or "NAME" for a positional argument. `target` may be an
  /// `optional`, and keeps its value if the option is not given.
  template <class T, class Target>
    requires std::assignable_from<Target&, T>
  Option& option(std::string_view usage, Target& target, Reader<T> read, std::string help) {
    return add(usage, std::move(help),
               [&target, read = std::move(read)](auto& word) { target = read(word); });
  }

  /// An option that may be given many times.
  template <class T>
  Option& list(std::string_view usage, std::vector<T>& target, Reader<T> read, std::string help) {
    Option& added = add(usage, std::move(help), [&target, read = std::move(read)](auto& word) {
      target.push_back(read(word));
    });
    added.repeatable = true;
    return added;
  }

  /// An option whose value is one of a few words.
  template <class T, class Target>
    requires std::assignable_from<Target&, T>
  Option& choice(std::string_view usage, Target& target,
                 const std::vector<std::pair<std::string, T>>& choices, std::string help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& entry : choices) words.push_back(entry.first);
    return add_choice(usage, std::move(help), std::move(words),
                      [&target, choices](std::size_t index) { target = choices[index].second; });
  }

  Option& flag(std::string_view usage, bool& target, std::string help);

 private:
  Option& add(std::string_view usage, std::string help,
              std::function<void(const std::string&)> assign);
  Option& add_choice(std::string_view usage, std::string help, std::vector<std::string> words,
                     std::function<void(std::size_t)> choose);
};

}  // namespace cli
