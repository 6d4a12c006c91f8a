#include <fmt/format.h>

#include <orrery/graph/fabric.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

namespace orrery::graph {
namespace {

using std::string_view;
using std::chrono::nanoseconds;

struct Preset {
  string_view name;
  string_view shape;
  string_view size;
  string_view options;
};

// docs/switch.md says which of these figures are published, and how the others follow from them.
constexpr auto presets = std::to_array<Preset>({
    {"myrinet", "token", "8", "startup=11us,hop=100ns,bandwidth=338Mb/s"},
    {"fibre-channel", "token", "16", "startup=1.26us,hop=100ns,bandwidth=989Mb/s"},
    {"cm-200", "hypercube", "11", "startup=10us,hop=100ns,bandwidth=261.9kB/s"},
    {"infiniband", "token", "64", "startup=900ns,hop=50ns,bandwidth=400Gb/s"},
});

struct Unit {
  string_view name;
  double scale;
};

constexpr auto nanoseconds_in = std::to_array<Unit>(
    {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}});
constexpr auto rate_prefixes = std::to_array<Unit>({{"", 1},
                                                    {"k", 1e3},
                                                    {"K", 1e3},
                                                    {"M", 1e6},
                                                    {"G", 1e9},
                                                    {"T", 1e12},
                                                    {"Ki", 0x1p10},
                                                    {"Mi", 0x1p20},
                                                    {"Gi", 0x1p30}});
constexpr auto rate_suffixes =
    std::to_array<Unit>({{"B/s", 1}, {"b/s", 0.125}, {"bit/s", 0.125}, {"bps", 0.125}});

// Far beyond any network, and far enough inside 64 bits of nanoseconds for sums to stay there.
constexpr double longest_time = 1e15;
constexpr double greatest_slowness = 1e6;

[[noreturn]] void refuse(string_view found, string_view expected) {
  throw std::invalid_argument(fmt::format("expected {}, not '{}'", expected, found));
}

string_view trim(string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// What stands before the first of `separators`, and what after.
std::pair<string_view, string_view> split(string_view text, string_view separators) {
  const std::size_t at = text.find_first_of(separators);
  if (at == string_view::npos) return {trim(text), {}};
  return {trim(text.substr(0, at)), trim(text.substr(at + 1))};
}

std::optional<int> to_integer(string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

/// A leading number, which is NaN if there is none, and the unit after it.
std::pair<double, string_view> to_quantity(string_view text) {
  double value = NAN;
  const char* end = std::from_chars(text.begin(), text.end(), value).ptr;
  return {value, trim({end, text.end()})};
}

double scale_of(string_view name, std::span<const Unit> units) {
  const auto unit = std::ranges::find(units, name, &Unit::name);
  return unit == units.end() ? NAN : unit->scale;
}

nanoseconds parse_time(string_view text) {
  const auto [value, unit] = to_quantity(text);
  const double count = value == 0 && unit.empty() ? 0 : value * scale_of(unit, nanoseconds_in);
  if (std::isnan(count)) refuse(text, "a time in ns, us, ms or s, such as 10us");
  if (count < 0 || count > longest_time) refuse(text, "a time from 0 to 1000000s");
  return nanoseconds(std::llround(count));
}

double parse_rate(string_view text) {
  const auto [value, unit] = to_quantity(text);
  const std::size_t suffix = std::min(unit.find_first_of("Bb"), unit.size());
  const double rate = value * scale_of(unit.substr(0, suffix), rate_prefixes) *
                      scale_of(unit.substr(suffix), rate_suffixes);
  if (!std::isfinite(rate)) refuse(text, "a rate such as 1GB/s (bytes) or 400Gb/s (bits)");
  if (rate < 1) refuse(text, "a rate of at least 1B/s");
  return rate;
}

int parse_node(string_view text, const Topology& topology) {
  const int node = to_integer(text).value_or(-1);
  if (node < 0 || node >= topology.node_count()) {
    refuse(text, fmt::format("a node from 0 to {}", topology.node_count() - 1));
  }
  return node;
}

SlowRoute parse_slow_route(string_view text, const Topology& topology) {
  const auto [nodes, factor_text] = split(text, ":");
  const auto [source, destination] = split(nodes, "-");
  const auto [factor, rest] = to_quantity(factor_text);
  if (destination.empty() || std::isnan(factor) || !rest.empty()) {
    refuse(text, "SOURCE-DESTINATION:FACTOR, such as slow=0-1:100");
  }
  if (factor < 1 || factor > greatest_slowness) refuse(factor_text, "a factor from 1 to 1000000");
  const SlowRoute slow{parse_node(source, topology), parse_node(destination, topology), factor};
  if (slow.source == slow.destination) refuse(nodes, "two different nodes");
  return slow;
}

NodeKill parse_kill(string_view text, const Topology& topology) {
  const auto [node, time] = split(text, "@");
  if (time.empty()) refuse(text, "NODE@TIME, such as kill=3@10ms");
  return {parse_node(node, topology), parse_time(time)};
}

Topology parse_topology(string_view shape, string_view size, int nodes) {
  const auto number = [&](string_view text, string_view form) {
    const std::optional<int> value = to_integer(text);
    if (!value) refuse(size, fmt::format("a size after the colon, as in {}:{}", shape, form));
    return *value;
  };
  if (shape == "crossbar" || shape == "ring") {
    if (!size.empty()) refuse(size, fmt::format("no size after {} (--nodes gives it)", shape));
    return shape == "ring" ? Topology::ring(nodes) : Topology::crossbar(nodes);
  }
  if (shape == "mesh" || shape == "torus") {
    const auto [rows, columns] = split(size, "xX");
    const auto make = shape == "mesh" ? Topology::mesh : Topology::torus;
    return make(number(rows, "4x6"), number(columns, "4x6"));
  }
  if (shape == "multistage") {
    const int ports = number(size, "4");
    return Topology::multistage(nodes, ports, ports);
  }
  if (shape == "token") return Topology::token(nodes, number(size, "8"));
  if (shape == "hypercube") return Topology::hypercube(number(size, "6"));
  refuse(shape,
         "a shape (crossbar, multistage:K, token:K, ring, mesh:RxC, torus:RxC, hypercube:D) or a "
         "preset (myrinet, fibre-channel, cm-200, infiniband)");
}

void apply_multistage_option(Fabric& fabric, string_view size, string_view name,
                             string_view value) {
  if (fabric.topology.shape() != Shape::multistage) {
    throw std::invalid_argument(fmt::format("only a multistage fabric has the option '{}'", name));
  }
  if (name == "paths") {
    const std::optional<int> paths = to_integer(value);
    if (!paths) refuse(value, "a number of paths");
    fabric.topology = Topology::multistage(fabric.topology.node_count(), *to_integer(size), *paths);
  } else {
    if (value != "retry" && value != "camp") refuse(value, "blocked=retry or blocked=camp");
    fabric.when_blocked = value == "camp" ? WhenBlocked::camp : WhenBlocked::retry;
  }
}

void apply_options(Fabric& fabric, string_view size, string_view options) {
  while (!options.empty()) {
    const auto [option, rest] = split(options, ",");
    const auto [name, value] = split(option, "=");
    options = rest;
    if (name == "startup") {
      fabric.startup = parse_time(value);
    } else if (name == "hop") {
      fabric.hop = parse_time(value);
    } else if (name == "bandwidth") {
      fabric.bandwidth = parse_rate(value);
    } else if (name == "slow") {
      fabric.slow_routes.push_back(parse_slow_route(value, fabric.topology));
    } else if (name == "kill") {
      fabric.kills.push_back(parse_kill(value, fabric.topology));
    } else if (name == "paths" || name == "blocked") {
      apply_multistage_option(fabric, size, name, value);
    } else {
      refuse(name, "an option (startup, hop, bandwidth, paths, blocked, slow, kill)");
    }
  }
}

Fabric parse(string_view text, int nodes) {
  const auto [head, options] = split(trim(text).empty() ? "crossbar" : text, ",");
  const auto [name, given_size] = split(head, ":");
  const auto* found = std::ranges::find(presets, name, &Preset::name);
  const Preset preset = found != presets.end() ? *found : Preset{.shape = name};
  const string_view size = given_size.empty() ? preset.size : given_size;

  Fabric fabric{parse_topology(preset.shape, size, nodes == 0 ? 1 : nodes)};
  if (nodes != 0 && nodes != fabric.topology.node_count()) {
    throw std::invalid_argument(
        fmt::format("{}:{} has {} nodes, not {}; leave --nodes out or change the shape", name, size,
                    fabric.topology.node_count(), nodes));
  }
  apply_options(fabric, size, preset.options);
  apply_options(fabric, size, options);
  return fabric;
}

}  // namespace

nanoseconds Fabric::transfer_time(std::size_t bytes) const {
  return nanoseconds(std::llround(static_cast<double>(bytes) * 1e9 / bandwidth));
}

nanoseconds Fabric::message_time(int source, int destination, std::size_t bytes) const {
  const auto links = std::ssize(topology.route(source, destination));
  return links == 0 ? nanoseconds(0) : startup + links * hop + transfer_time(bytes);
}

Fabric parse_fabric(std::string_view text, int nodes) {
  try {
    return parse(text, nodes);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("fabric '{}': {}", text, error.what()));
  }
}

}  // namespace orrery::graph
