#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <orrery/io/output_file.hpp>
#include <orrery/random.hpp>

#include "harness/process.hpp"
#include "parts.hpp"

namespace bench::lattice {
namespace {

using std::filesystem::path;

constexpr int side = 2048;
const std::string life_generations = "1000";

void write_soup(const path& file, const std::string& board) {
  orrery::Random random(1, 0);
  std::string text = fmt::format("x = {0}, y = {0}, rule = B3/S23{1}\n", side, board);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x)
      text += fmt::format("{}{}", random.chance(0.5) ? 'o' : 'b', x % 64 == 63 ? "\n" : "");
    text += y + 1 < side ? '$' : '!';
  }
  orrery::io::write_file(file, text);
}

struct Run {
  double seconds = 0;
  std::int64_t population = 0;
};

Run run_orrery(const path& soup) {
  const auto result = nlohmann::json::parse(output_of(
      {beside_this_program("../orrery"), "life", soup, "--steps", life_generations, "--json"}));
  return {result.at("seconds"), result.at("population")};
}

/// In one stride, so that Golly counts its cells only at the end, and without the time of a run
/// that only loads the file.
Run run_golly(const path& soup) {
  std::string output;
  const auto run_to = [&](const std::string& last) {
    return seconds_of([&] {
      output = output_of({"bgolly", "-a", "QuickLife", "-i", life_generations, "-m", last, soup});
    });
  };
  const double loading = run_to("0");
  const double seconds = run_to(life_generations) - loading;
  std::erase(output, ',');
  return {seconds, std::stoll(output.substr(output.rfind(':') + 1))};
}

void compare_with_golly(Report& report, const std::string& place, const std::string& board,
                        int rounds) {
  const std::string name = fmt::format("life {0}x{0} on {1}, 1 node", side, place);
  if (!report.wants(name)) return;
  const path soup = beside_this_program("soup.rle");
  write_soup(soup, board);
  Run ours;
  const auto golly = [&] {
    const Run theirs = run_golly(soup);
    if (theirs.population != ours.population) throw std::runtime_error("the populations differ");
    return theirs.seconds;
  };
  report.add(compare(
      name, 8, [&] { return (ours = run_orrery(soup)).seconds; }, {{"QuickLife", golly}}, rounds));
  remove(soup);
}

}  // namespace

void measure_life(Report& report) {
  compare_with_golly(report, "the plane", "", 5);
  compare_with_golly(report, "a torus", fmt::format(":T{0},{0}", side), 3);
}

}  // namespace bench::lattice
