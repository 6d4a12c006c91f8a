#include "cli/rules/command.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "cli/rules/verdicts.hpp"

namespace rules {
namespace {

namespace fs = std::filesystem;
using orrery::io::InputError;

struct Settings {
  std::string source;
  std::string commands = "build/compile_commands.json";
};

std::string for_shell(std::string_view word) {
  std::string text = "'";
  for (const char letter : word) {
    text += letter == '\'' ? std::string_view(R"('\'')") : std::string_view(&letter, 1);
  }
  return text + "'";
}

/// The shell's command that compiles the source in its build, but leaves the object alone.
std::string compilation_of(const Settings& settings) {
  if (!fs::is_regular_file(settings.source)) {
    throw InputError(fmt::format("{}: there is no such file", settings.source));
  }
  std::ifstream file(settings.commands);
  const auto entries = nlohmann::json::parse(file, nullptr, false);
  if (!entries.is_array()) {
    throw InputError(fmt::format(
        "{}: there is no list of compile commands. Configure your build with "
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and give its compile_commands.json to --commands",
        settings.commands));
  }
  for (const auto& entry : entries) {
    if (!entry.is_object() || !entry.contains("command")) continue;
    const fs::path folder = entry.value("directory", ".");
    std::error_code absent;
    if (!fs::equivalent(folder / entry.value("file", ""), settings.source, absent)) continue;
    std::string command = entry.value("command", "");
    if (const std::size_t output = command.rfind(" -o "); output != std::string::npos) {
      command.erase(output, command.find(" -", output + 1) - output);
    }
    return fmt::format("cd {} && {} -S -o /dev/null", for_shell(folder.string()), command);
  }
  throw InputError(
      fmt::format("{} has no command for {}: name a source file that the build compiles",
                  settings.commands, settings.source));
}

std::string dump_of(const std::string& compilation) {
  const std::string command =
      compilation + " -fno-lto -fdump-tree-vect-optimized-missed-lineno=stdout";
  // NOLINTNEXTLINE(bugprone-command-processor): a build's commands are written for the shell.
  std::FILE* const compiler = popen(command.c_str(), "r");
  if (compiler == nullptr) throw std::system_error(errno, std::generic_category(), "no shell");
  std::string dump;
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), compiler)) {
    dump.append(block.data(), size);
  }
  if (pclose(compiler) != 0) {
    throw std::runtime_error("the file did not compile, or its compiler is not g++");
  }
  return dump;
}

cli::Summary run(const Settings& settings, const cli::Invocation& /*invocation*/) {
  const std::string compilation = compilation_of(settings);
  const std::vector<Verdict> verdicts = verdicts_in(dump_of(compilation));
  if (verdicts.empty()) {
    throw std::runtime_error(
        fmt::format("{} steps no stencil, or is compiled without optimisation, and then "
                    "nothing is vectorised: configure with -DCMAKE_BUILD_TYPE=Release",
                    settings.source));
  }
  if (compilation.find("max-completely-peel-times") == std::string::npos) {
    cli::warn("the file lacks the options that come with the CMake target orrery::lattice");
  }
  std::vector<cli::Summary> rows;
  rows.reserve(verdicts.size());
  std::string text;
  for (const auto& [rule, place, vectorised, remark] : verdicts) {
    rows.push_back(cli::Summary()
                       .add("rule", rule)
                       .add("place", place)
                       .add("vectorised", vectorised)
                       .add("remark", remark));
    text += fmt::format("{}{}{}\n  {}vectorised{}{}\n", place, place.empty() ? "" : ": ", rule,
                        vectorised ? "" : "NOT ", remark.empty() ? "" : ": ", remark);
  }
  cli::Summary summary;
  summary.add("rules", rows).set_text(text);
  return summary;
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "rules",
      .purpose = "Tell which lattice rules of a source file are vectorised, and why others are not",
      .examples = {"orrery rules model.cpp",
                   "orrery rules model.cpp --commands release/compile_commands.json"},
      .starts_runtime = false};
  Settings& settings = command.runs(run);
  command.option("FILE", settings.source, cli::text(), "A source file that steps a lattice")
      .required = true;
  command.option("--commands FILE", settings.commands, cli::text(),
                 "How it is compiled; by default build/compile_commands.json");
  return command;
}

}  // namespace rules
