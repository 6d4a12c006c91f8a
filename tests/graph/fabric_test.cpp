#include <orrery/graph/fabric.hpp>

#include <stdexcept>

#include "support/catch.hpp"

using namespace orrery::graph;
using namespace std::chrono_literals;
using Catch::Contains;

TEST_CASE("a description gives its shape, and a node count where it implies one") {
  CHECK(parse_fabric("").topology.shape() == Shape::crossbar);
  CHECK(parse_fabric("").topology.node_count() == 1);
  CHECK(parse_fabric("ring", 5).topology.node_count() == 5);
  CHECK(parse_fabric("token:4", 5).topology.shape() == Shape::token);
  CHECK(parse_fabric("torus:3x5", 15).topology.shape() == Shape::torus);
  CHECK(parse_fabric("mesh:4x6").topology.rows() == 4);
  CHECK(parse_fabric("mesh:4x6").topology.columns() == 6);
  CHECK(parse_fabric("hypercube:6").topology.node_count() == 64);
  CHECK(parse_fabric("hypercube:6").topology.ports_per_node() == 6);
  CHECK(parse_fabric("multistage:4", 16).topology.path_count() == 4);
  CHECK(parse_fabric("multistage:4,paths=1", 16).topology.path_count() == 1);
  CHECK(parse_fabric("multistage:4,blocked=camp", 16).when_blocked == WhenBlocked::camp);
}

TEST_CASE("times and rates are read with their units") {
  for (const std::string time : {"1500ns", "1.5us", "1.5µs", "1.5 us", "0.0015ms", "1.5e-6s"}) {
    CHECK(parse_fabric("ring,startup=" + time).startup == 1500ns);
  }
  for (const std::string rate : {"125MB/s", "1Gb/s", "1Gbps", "1000 Mbit/s", "1.25e8B/s"}) {
    CHECK(parse_fabric("ring,bandwidth=" + rate).bandwidth == 125e6);
  }
  CHECK(parse_fabric("ring,bandwidth=2MiB/s").bandwidth == 2 * 1024 * 1024);
  CHECK(parse_fabric(" mesh:2X2 , hop = 0 ").hop == 0ns);
}

TEST_CASE("faults add up") {
  const Fabric fabric = parse_fabric("ring,slow=0-2:10,kill=3@2ms,slow=1-0:2.5", 4);
  REQUIRE(fabric.slow_routes.size() == 2);
  CHECK(fabric.slow_routes[0].destination == 2);
  CHECK(fabric.slow_routes[1].source == 1);
  CHECK(fabric.slow_routes[1].factor == 2.5);
  REQUIRE(fabric.kills.size() == 1);
  CHECK(fabric.kills[0].node == 3);
  CHECK(fabric.kills[0].time == 2ms);
}

TEST_CASE("presets give the figures that they are calibrated to, and can be adjusted") {
  CHECK(parse_fabric("myrinet", 8).message_time(0, 7, 0) == 11200ns);
  CHECK(parse_fabric("myrinet", 8).bandwidth * 8 == 338e6);
  CHECK(parse_fabric("fibre-channel", 2).message_time(0, 1, 0) == 1460ns);
  CHECK(parse_fabric("fibre-channel", 2).bandwidth * 8 == 989e6);
  CHECK(parse_fabric("infiniband", 2).bandwidth * 8 == 400e9);
  const Fabric cm200 = parse_fabric("cm-200");
  CHECK(cm200.topology.node_count() == 2048);
  CHECK(cm200.bandwidth * cm200.topology.link_count() == Approx(5.9e9).epsilon(1e-3));

  const Fabric adjusted = parse_fabric("cm-200:4,startup=1ms");
  CHECK(adjusted.topology.node_count() == 16);
  CHECK(adjusted.startup == 1ms);
  CHECK(adjusted.bandwidth == cm200.bandwidth);
}

TEST_CASE("a bad description is refused with its text, the culprit and the remedy") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"fat-tree", "hypercube:D) or a preset (myrinet, fibre-channel, cm-200, infiniband)"},
      {"mesh", "as in mesh:4x6"},
      {"mesh:4", "as in mesh:4x6, not '4'"},
      {"torus:2x2x1", "not '2x2x1'"},
      {"mesh:0x4", "rows must be from 1"},
      {"mesh:2x-2", "nodes must be from 1"},
      {"mesh:2x3", "mesh:2x3 has 6 nodes, not 4"},
      {"hypercube:40", "dimension must be from 0 to 20"},
      {"hypercube:99999999999", "as in hypercube:6"},
      {"ring:4", "--nodes gives it"},
      {"multistage:1", "ports of an element must be from 2"},
      {"token:2", "give them 3 or more"},
      {"multistage:2,paths=3", "paths must be from 1 to 2"},
      {"multistage:2,blocked=drop", "blocked=retry or blocked=camp, not 'drop'"},
      {"ring,paths=1", "only a multistage fabric"},
      {"ring,latency=1us", "not 'latency'"},
      {"ring,startup", "such as 10us"},
      {"ring,startup=10", "such as 10us, not '10'"},
      {"ring,startup=1,5us", "not '1'"},
      {"ring,hop=-1us", "from 0"},
      {"ring,hop=infs", "from 0"},
      {"ring,hop=nanus", "such as 10us"},
      {"ring,bandwidth=1GB", "such as 1GB/s"},
      {"ring,bandwidth=1gb/s", "(bytes) or 400Gb/s (bits)"},
      {"ring,bandwidth=0GB/s", "at least 1B/s"},
      {"ring,slow=0-1", "slow=0-1:100"},
      {"ring,slow=1-1:2", "two different nodes"},
      {"ring,slow=0-1:0.5", "a factor from 1"},
      {"ring,kill=3", "kill=3@10ms"},
      {"ring,kill=4@1ms", "a node from 0 to 3, not '4'"},
  }));
  CHECK_THROWS_AS(parse_fabric(text, 4), std::invalid_argument);
  CHECK_THROWS_WITH(parse_fabric(text, 4),
                    Contains("fabric '" + text + "'") && Contains(complaint));
}
