#include "harness/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace bench {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Row compare(std::string name, std::optional<double> target, const Round& ours,
            const std::vector<Peer>& peers, int rounds) {
  std::vector<double> own_times;
  std::vector<std::vector<double>> peer_times(peers.size());
  for (int round = 0; round < rounds; ++round) {
    own_times.push_back(ours());
    for (std::size_t peer = 0; peer < peers.size(); ++peer) {
      peer_times[peer].push_back(peers[peer].round());
    }
  }

  Row row{.name = std::move(name), .target = target};
  row.figures["seconds"] = median(own_times);
  for (std::size_t peer = 0; peer < peers.size(); ++peer) {
    std::vector<double> ratios(rounds);
    std::ranges::transform(peer_times[peer], own_times, ratios.begin(), std::divides{});
    const double speedup = median(ratios);
    if (!row.speedup || speedup < *row.speedup) {
      row.speedup = speedup;
      row.peer = peers[peer].name;
      row.figures["peer_seconds"] = median(peer_times[peer]);
    }
  }
  return row;
}

Report::Report(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--json") {
      json_ = true;
    } else if (argument == "--only" && i + 1 < argc) {
      only_ = argv[++i];
    } else {
      fmt::print(stderr, "{}: a benchmark takes only --json and --only TEXT\n", argument);
      std::exit(2);
    }
  }
}

void Report::add(Row row) {
  std::string line = fmt::format("{:<44}", row.name);
  if (row.speedup) line += fmt::format(" {:>7.2f} x {}", *row.speedup, row.peer);
  if (row.speedup && row.target) {
    line +=
        fmt::format(" (target {:g}{})", *row.target, *row.speedup < *row.target ? ", missed" : "");
  }
  for (const auto& [name, value] : row.figures) line += fmt::format("  {}={:.4g}", name, value);
  std::FILE* const stream = json_ ? stderr : stdout;
  fmt::print(stream, "{}\n", line);
  std::fflush(stream);
  rows_.push_back(std::move(row));
}

int Report::finish() const {
  if (!json_) return 0;
  using Json = nlohmann::ordered_json;
  const auto number = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json rows = Json::array();
  for (const Row& row : rows_) {
    Json entry = {{"name", row.name},
                  {"peer", row.peer.empty() ? Json() : Json(row.peer)},
                  {"speedup", number(row.speedup)},
                  {"target", number(row.target)}};
    entry.update(Json(row.figures));
    rows.push_back(std::move(entry));
  }
  fmt::print("{}\n", Json{{"rows", rows}}.dump());
  return 0;
}

}  // namespace bench
