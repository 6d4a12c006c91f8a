#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "program.hpp"
#include "support/catch.hpp"

using Catch::Contains;

namespace {

const std::string mesh = "mesh:16x16,startup=100us,bandwidth=100MB/s";

std::map<std::string, double> by_name(const nlohmann::json& plan, const std::string& figure) {
  std::map<std::string, double> figures;
  for (const auto& candidate : plan.at("candidates")) {
    if (!candidate.at(figure).is_null()) figures[candidate.at("name")] = candidate.at(figure);
  }
  return figures;
}

}  // namespace

TEST_CASE("plan lists the candidates with their counts, and plots the crossovers") {
  const test::ScratchFolder folder;
  const auto plan = test::orrery_json("plan complete-exchange --bytes 48 --fabric " + mesh,
                                      {"--plot", folder / "plan.svg"});
  CHECK(plan.at("chosen") == "cells-4");
  CHECK(by_name(plan, "startups").at("radix-4") == 12);
  CHECK(by_name(plan, "volume").at("radix-4") == 768);
  CHECK(by_name(plan, "predicted_seconds").at("radix-4") ==
        Approx(12 * 100e-6 + 2816 * 48 / 100e6).epsilon(0.005));
  CHECK_FALSE(plan.at("candidates").at(0).contains("emulated_seconds"));

  const auto& crossover = plan.at("crossovers").at(0);
  const auto chosen_at = [](int bytes) {
    return test::orrery_json(
               fmt::format("plan complete-exchange --bytes {} --fabric {}", bytes, mesh))
        .at("chosen");
  };
  const int from = crossover.at("from_bytes");
  CHECK(chosen_at(from) == crossover.at("name"));
  CHECK(chosen_at(from - 1) == "radix-2");
  CHECK_THAT(test::read_file(folder / "plan.svg"), Contains(fmt::format("from {} B", from)));
}

TEST_CASE("on a 16x16 mesh the pick is within a tenth of the best emulated exchange") {
  const int bytes = GENERATE(1, 48, 512);
  const auto plan = test::orrery_json(
      fmt::format("plan complete-exchange --emulate --bytes {} --fabric {}", bytes, mesh));
  const auto seconds = by_name(plan, "emulated_seconds");
  const double chosen = seconds.at(plan.at("chosen"));
  for (const auto& candidate : seconds) {
    CAPTURE(bytes, candidate.first);
    CHECK(chosen <= 1.1 * candidate.second);
  }
  if (bytes != 48) return;
  for (const char* extreme : {"radix-2", "radix-16", "direct", "cells-2", "cells-16"}) {
    CHECK(chosen < seconds.at(extreme));
  }
}

TEST_CASE("the emulated cube meets its formula, and is nearly d times as fast as the ring") {
  constexpr double startup = 100e-9;
  constexpr double per_byte = 1 / 100e6;
  for (int d = 1; d <= 8; ++d) {
    const int bytes = 1100 * d + 1;
    const auto seconds = by_name(
        test::orrery_json(fmt::format("plan all-to-all-broadcast --emulate --bytes {} --fabric "
                                      "hypercube:{},startup=100ns,bandwidth=100MB/s",
                                      bytes, d)),
        "emulated_seconds");
    CAPTURE(d);
    CHECK(seconds.at("cube") == Approx(((1 << d) - 1) * (startup + per_byte * 1101)).epsilon(0.05));
    CHECK(seconds.at("ring") >= 0.9 * d * seconds.at("cube"));
  }
}

TEST_CASE("blocks that are too long to gather are emulated by visits") {
  const test::Outcome outcome = test::orrery(
      "plan all-to-all-broadcast --emulate --json --bytes 262146 --fabric "
      "hypercube:6,bandwidth=1GB/s");
  CHECK_THAT(outcome.err, Contains("above 262144 bytes"));
  const auto seconds = by_name(nlohmann::json::parse(outcome.out), "emulated_seconds");
  CHECK(seconds.size() == 2);
  CHECK(seconds.at("cube") == Approx(63 * (1e-6 + 43691e-9)).epsilon(0.01));
  CHECK(seconds.at("ring") == Approx(63 * (1e-6 + 262146e-9)).epsilon(0.01));
}

TEST_CASE("plan takes a size with its unit") {
  const auto plan = [](const std::string& size) {
    return test::orrery_json("plan complete-exchange --fabric mesh:2x2", {"--bytes", size});
  };
  CHECK(plan("64KiB") == plan("65536"));
  CHECK(plan("1.5 MB") == plan("1500000"));
  CHECK(plan("64KiB") != plan("64kB"));
  for (const char* size : {"64K", "1.5", "KiB", "2TiB"}) {
    test::check_refusal("plan complete-exchange --fabric mesh:2x2", {"--bytes", size}, 2,
                        "--bytes");
  }
}

TEST_CASE("plan refuses what it cannot do") {
  const auto refusal = [](const std::string& arguments) {
    const test::Outcome outcome = test::orrery("plan " + arguments);
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  CHECK_THAT(refusal("complete-exchange --bytes 8"), Contains("--fabric"));
  CHECK_THAT(refusal("complete-exchange --fabric mesh:2x2"), Contains("--bytes"));
  CHECK_THAT(refusal("complete-exchange --fabric mesh:2x2 --bytes -1"), Contains("--bytes"));
  CHECK_THAT(refusal("gossip --fabric mesh:2x2 --bytes 8"), Contains("complete-exchange"));
  CHECK_THAT(refusal("complete-exchange --fabric maze:2x2 --bytes 8"), Contains("maze"));
  CHECK_THAT(refusal("complete-exchange --fabric crossbar --bytes 8"), Contains("--nodes"));
  CHECK_THAT(refusal("complete-exchange --fabric mesh:32x32 --bytes 99999 --emulate"),
             Contains("at most 1024"));
}
