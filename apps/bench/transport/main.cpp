// The transport beside Open MPI, MPICH, TCP and the bare cache line. With `--plots FOLDER` it draws
// latency and bandwidth against size instead.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <map>
#include <string_view>

#include <orrery/io/line_plot.hpp>
#include "contestant.hpp"
#include "harness/report.hpp"
#include "scale.hpp"

namespace bench::transport {
namespace {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;
constexpr int rounds = 31;

Command mpi_with(const std::string& setting, Mpi mpi) {
  Command command = under_mpi(mpi, 2, "transport_mpi", {});
  command.insert(command.begin(), {"env", setting});
  return command;
}

struct Field {
  Field() {
    // Which way of copying is faster depends on the size, so Open MPI runs with both.
    const std::string copying = "OMPI_MCA_btl_vader_single_copy_mechanism=";
    mpis.emplace_back("Open MPI", mpi_with(copying + "cma", Mpi::open_mpi));
    mpis.emplace_back("Open MPI, two copies", mpi_with(copying + "none", Mpi::open_mpi));
    mpis.emplace_back("MPICH", mpi_with("UCX_TLS=sm,self", Mpi::mpich));
  }

  Contestant orrery{"Orrery", {beside_this_program("transport_orrery")}};
  Contestant tcp{"TCP on loopback", {beside_this_program("transport_bare"), "tcp"}};
  Contestant floor{"cache-line floor", {beside_this_program("transport_bare"), "floor"}};
  std::list<Contestant> mpis;
};

/// A ping-pong of a few milliseconds.
Order ping_pong(std::uint64_t size, Pattern pattern = Pattern::ping_pong, bool rewrite = false) {
  return {pattern, rewrite, size, std::max<std::uint64_t>(40 * mib / (size + 8 * kib), 10)};
}

Peer entry(Contestant& contestant, const Order& order) {
  return {contestant.name(), [&contestant, order] { return contestant.run(order); }};
}

Row against_mpi(Field& field, const std::string& name, std::optional<double> target, Order order) {
  std::vector<Peer> peers;
  for (Contestant& mpi : field.mpis) {
    peers.push_back(entry(mpi, order));
    if (order.pattern != Pattern::stream) continue;
    peers.push_back(entry(mpi, {.pattern = Pattern::windows, .count = order.count}));
    peers.back().name += ", non-blocking";
  }
  return compare(name, target, entry(field.orrery, order).round, peers, rounds);
}

void measure(Report& report) {
  Field field;
  const auto mpi_row = [&](const std::string& name, std::optional<double> target, Order order) {
    if (report.wants(name)) report.add(against_mpi(field, name, target, order));
  };
  mpi_row("8-byte latency", 1.6, ping_pong(8));
  mpi_row("8-byte message rate", 5, {.pattern = Pattern::stream, .count = 65536});
  mpi_row("1 KiB latency", 1.2, ping_pong(kib));
  mpi_row("64 KiB from ordinary memory", 1.3, ping_pong(64 * kib));
  mpi_row("1 MiB from ordinary memory", 1.3, ping_pong(mib));
  mpi_row("1 MiB as a Buffer", 2, ping_pong(mib, Pattern::buffers));

  mpi_row("8-byte latency, 99th percentile", {}, ping_pong(8, Pattern::tail));
  mpi_row("1 KiB latency, 99th percentile", {}, ping_pong(kib, Pattern::tail));
  mpi_row("64 KiB, 99th percentile", {}, ping_pong(64 * kib, Pattern::tail));
  mpi_row("1 MiB, 99th percentile", {}, {.pattern = Pattern::tail, .size = mib, .count = 200});
  mpi_row("64 KiB into the receiver's memory", {}, ping_pong(64 * kib, Pattern::placed));
  mpi_row("1 MiB into the receiver's memory", {}, ping_pong(mib, Pattern::placed));
  mpi_row("64 KiB, rewritten each time", {}, ping_pong(64 * kib, Pattern::ping_pong, true));
  mpi_row("1 MiB, rewritten each time", {}, ping_pong(mib, Pattern::ping_pong, true));
  mpi_row("1 MiB as a Buffer, rewritten each time", {}, ping_pong(mib, Pattern::buffers, true));

  const auto yardstick_row = [&](const std::string& name, Contestant& peer, Order order) {
    if (!report.wants(name)) return;
    report.add(compare(name, {}, entry(field.orrery, order).round, {entry(peer, order)}, rounds));
  };
  yardstick_row("8-byte latency beside the floor", field.floor, ping_pong(8));
  yardstick_row("8-byte latency beside TCP", field.tcp, {.count = 1000});
  yardstick_row("1 MiB beside TCP", field.tcp, ping_pong(mib));
}

void plot(const std::filesystem::path& folder) {
  Field field;
  std::vector<std::pair<Contestant*, Pattern>> runners{{&field.orrery, Pattern::ping_pong},
                                                       {&field.orrery, Pattern::buffers}};
  for (Contestant& mpi : field.mpis) runners.emplace_back(&mpi, Pattern::ping_pong);
  runners.emplace_back(&field.tcp, Pattern::ping_pong);

  const orrery::io::LinePlot::Axis sizes{"message size in bytes", true};
  const orrery::io::LinePlot::Axis time{"one way, in µs", true};
  orrery::io::LinePlot latency{"Latency between two processes", sizes, time};
  for (const auto& [contestant, pattern] : runners) {
    const bool buffers = pattern == Pattern::buffers;
    latency.curves.push_back({contestant->name() + (buffers ? ", Buffer" : ""), {}, buffers});
  }
  orrery::io::LinePlot bandwidth = latency;
  bandwidth.title = "Bandwidth of one message";
  bandwidth.y = {"GB/s"};

  // Sweeps over all sizes, and the lower quartile, keep a move of the cores from bending a curve.
  std::map<std::pair<std::size_t, std::uint64_t>, std::vector<double>> samples;
  for (int sweep = 0; sweep < 12; ++sweep) {
    for (std::uint64_t size = 8; size <= 4 * mib; size *= 2) {
      for (std::size_t runner = 0; runner < runners.size(); ++runner) {
        Order order = ping_pong(size, runners[runner].second);
        order.count = std::min<std::uint64_t>(order.count, 500);
        samples[{runner, size}].push_back(runners[runner].first->run(order));
      }
    }
  }
  for (auto& [point, times] : samples) {
    std::ranges::sort(times);
    const double seconds = times[times.size() / 4];
    const auto bytes = static_cast<double>(point.second);
    latency.curves[point.first].points.push_back({bytes, seconds * 1e6});
    bandwidth.curves[point.first].points.push_back({bytes, bytes / seconds / 1e9});
  }
  for (const auto& [name, drawing] : {std::pair{"latency", latency}, {"bandwidth", bandwidth}}) {
    const std::filesystem::path path = folder / ("transport-" + std::string(name) + ".svg");
    if (!(std::ofstream(path) << to_svg(drawing) << std::flush)) {
      throw std::runtime_error("cannot write " + path.string());
    }
  }
}

}  // namespace
}  // namespace bench::transport

int main(int argc, char** argv) {
  try {
    if (argc == 3 && argv[1] == std::string_view("--plots")) {
      bench::transport::plot(argv[2]);
      return 0;
    }
    bench::Report report(argc, argv);
    bench::transport::measure(report);
    bench::transport::measure_scale(report);
    return report.finish();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
