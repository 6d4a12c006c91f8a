#include <algorithm>
#include <set>

#include "apps/program.hpp"

namespace {

using Catch::Contains;

/// The first word of each line of the help that is indented by just two spaces, from `heading` on
/// to the examples, and whether a placeholder follows it.
std::vector<std::pair<std::string, bool>> entries(const std::string& command,
                                                  const std::string& heading) {
  const std::string help = test::orrery(command + " --help").out;
  std::istringstream lines(help.substr(std::min(help.find(heading), help.size())));
  std::vector<std::pair<std::string, bool>> found;
  for (std::string line; std::getline(lines, line) && line != "Examples:";) {
    if (!line.starts_with("  ") || line[2] == ' ') continue;
    line += "  ";
    const std::size_t end = line.find(' ', 2);
    found.emplace_back(line.substr(2, end - 2), line[end + 1] != ' ');
  }
  return found;
}

/// `command` and all below it, as the help lists them.
std::vector<std::string> commands_from(const std::string& command) {
  std::vector<std::string> all{command};
  for (const auto& entry : entries(command, "Commands:")) {
    std::ranges::copy(commands_from(command + entry.first + ' '), std::back_inserter(all));
  }
  return all;
}

}  // namespace

TEST_CASE("every command tells its version and examples and names an unknown option") {
  const std::vector<std::string> commands = commands_from("");
  CHECK_THAT(commands, Catch::Contains(std::vector<std::string>{"nbody ", "grammar explore "}));
  for (const std::string& command : commands) {
    INFO(command);
    CHECK_THAT(test::orrery(command + "--version").out,
               Catch::Matches(R"(orrery \d+\.\d+\.\d+\n)"));
    const test::Outcome help = test::orrery(command + "--help");
    CHECK(help.status == 0);
    CHECK_THAT(help.out, Contains("Examples:\n  orrery " + command));
    test::check_refusal(command + "--frobnicate", {}, 2, "unknown option '--frobnicate'");
  }
}

TEST_CASE("every option names itself when its value is impossible") {
  // These are judged later, with the rest of the line.
  const std::set<std::string> free_text{"--columns", "--mpi",    "--checkpoint", "--resume",
                                        "--fabric",  "--replay", "--trace",      "--link-load"};
  int checked = 0;
  for (const std::string& command : commands_from("")) {
    for (const auto& [option, takes_value] : entries(command, "Options:")) {
      if (!option.starts_with('-') || !takes_value || free_text.contains(option)) continue;
      INFO(command << option);
      test::check_refusal(command + option, {"/dev/null/impossible"}, 2, "orrery: " + option + ' ');
      ++checked;
    }
  }
  CHECK(checked > 100);
}

TEST_CASE("a line that is not understood exits with status 2 and says why") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"", "Commands:"},
      {"grammar", "explore"},
      {"bodies", "unknown command 'bodies'; see orrery --help"},
      {"--json nbody --dt", "--dt needs a value"},
      {"nbody --generate plummer --out --json", "--out needs a value"},
      {"nbody one two", "unexpected argument 'two'; see orrery nbody --help"},
      {"nbody --generate plummer --transport switch --fabric moebius", "moebius"},
      {"heat --steps 1", "--size is required"},
  }));
  INFO(line);
  test::check_refusal(line, {}, 2, message);
}
