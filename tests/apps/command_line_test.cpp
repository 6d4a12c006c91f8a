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
  for (const char* one : {"nbody ", "grammar explore "})
    CHECK(std::ranges::count(commands, one) == 1);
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
                                        "--fabric",  "--replay", "--trace",      "--link-load",
                                        "--where",   "--array",  "--start",      "--commands"};
  int checked = 0;
  for (const std::string& command : commands_from("")) {
    for (const auto& [option, takes_value] : entries(command, "Options:")) {
      if (!option.starts_with('-') || !takes_value || free_text.contains(option)) continue;
      if (command + option == "heat --from") continue;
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

TEST_CASE("a file that is beyond a reader's limits is refused, and takes no memory") {
  const auto kept = [](const std::string& name) {
    return test::in_source_tree("tests/fuzz/inputs/" + name).string();
  };
  const std::string stereo = "stereo --labels 2 --steps 1 --out depth.png ";
  const test::ScratchFolder folder;
  const auto [line, file, cause] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"nbody --steps 0", "/dev/zero", "not UTF-8 text"},
      {"epidemic", "/dev/zero", "not UTF-8 text"},
      {"life --steps 0", "/dev/zero", "not UTF-8 text"},
      {"trace", "/dev/zero", "not a trace"},
      {"grammar run", "/dev/zero", "at most 4 MiB"},
      {"epidemic", kept("edge_list/refused-billions-alone.mtx"), "would have no contact"},
      {"trace", kept("trace/refused-work-overflows.trace"), "more than 146 years"},
      {stereo + "\"$2\"", kept("image/refused-huge-interlaced.png"), "at most 1073741824 pixels"},
      {stereo + "\"$2\"", kept("image/refused-huge-interlaced.gif"), "ends too soon"},
      {stereo + "\"$2\"", kept("image/refused-only-a-header.ppm"), "ends too soon"},
  }));
  const test::Outcome outcome =
      test::run({"sh", "-c", R"(cd "$1" && ulimit -d 150000 && exec "$0" )" + line + R"( "$2")",
                 test::in_build_tree("bin/orrery"), folder.path(), file});
  INFO(line);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Contains(file) && Contains(cause));
}
