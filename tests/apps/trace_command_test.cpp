#include <map>

#include "apps/program.hpp"
#include "support/gzip.hpp"

using Catch::Contains;
using nlohmann::json;
using test::check_refusal;
using test::orrery_json;

TEST_CASE("trace summarises, cuts and exports what any command records") {
  const test::ScratchFolder folder;
  const std::string file = folder / "trace";
  const std::string sieve = test::in_source_tree("apps/examples/sieve.grammar");
  const json recorded =
      orrery_json("grammar run --nodes 3 --transport shm", {sieve, "--trace", file});
  CHECK(orrery_json("grammar run", {sieve, "--replay", file})["output"] == recorded["output"]);
  CHECK(orrery_json("grammar run", {sieve, "--replay", file, "--history", folder / "history"})
            .at("rewrites") == recorded["rewrites"]);
  check_refusal("grammar run", {sieve, "--replay", file, "--history", file}, 2, "overwritten");
  check_refusal("grammar run --set n=31", {sieve, "--replay", file}, 1, "the replay diverges");

  const json summary =
      orrery_json("trace", {file, "--perfetto", folder / "p.json", "--dot", folder / "all.svg"});
  CHECK(summary["complete"] == true);
  CHECK(summary["events"] > recorded["rewrites"]);
  CHECK(summary["parallelism"] >= 1);
  CHECK(summary["load_by_node"].size() == 3);
  CHECK(summary["heaviest_edges"].size() == 5);
  CHECK_THAT(test::read_file(folder / "all.svg"), Contains("<svg"));
  std::map<std::string, int> phases;
  const json perfetto = json::parse(test::read_file(folder / "p.json"));
  for (const json& entry : perfetto["traceEvents"]) ++phases[entry["ph"]];
  CHECK(phases["X"] == summary["events"]);
  CHECK(phases["s"] > recorded["rewrites"]);
  CHECK(phases["s"] == phases["f"]);

  const json first = orrery_json("trace", {file, "--at", "1", "--dot", folder / "cut.svg"});
  CHECK(first["messages"].size() == 6);  // A spawn and a question for each node.
  CHECK(orrery_json("trace", {file, "--at", "past:0"}) == first);
  CHECK(orrery_json("trace", {file, "--at", "1000s"}) ==
        orrery_json("trace", {file, "--at", "end"}));
  const json change =
      orrery_json("trace", {file, "--from", "1", "--to", "20", "--dot", folder / "t.svg"});
  CHECK(change["first"] == first);
  CHECK(change["inheritance"].size() ==
        change["last"]["actors"].size() + change["last"]["messages"].size());
  CHECK_THAT(test::orrery("trace", {file, "--from", "1", "--to", "20"}).out,
             Contains("At the last cut:\nactors\n  actor ") && Contains("\ninheritance\n  heir "));

  check_refusal("trace", {file, "--at", "past:"}, 2, "past:EVENT");
  check_refusal("trace", {file, "--from", "9", "--to", "2"}, 2, "must come after");
  check_refusal("trace", {file, "--at", "soon"}, 2, "a time such as");
  check_refusal("trace", {file, "--at", "999999"}, 2, "there are only");
  check_refusal("trace", {sieve}, 2, "is not a trace");
  check_refusal("trace", {file, "--perfetto", file}, 2, "would be overwritten");
  const test::Outcome part =
      test::orrery("trace", {folder.write("part", test::read_file(file).substr(0, 999))});
  CHECK(part.status == 0);
  CHECK_THAT(part.err, Contains("cut short"));
}

TEST_CASE("a failed replay, of a gzipped trace too, is repeated by the flags that it names") {
  const test::ScratchFolder folder;
  const std::string sieve = test::in_source_tree("apps/examples/sieve.grammar");
  orrery_json("grammar run --set n=30 --nodes 2", {sieve, "--trace", folder / "run"});
  const std::string file =
      folder.write("Ada's run.gz", test::gzipped(test::read_file(folder / "run")));
  CHECK(orrery_json("trace", {file}) == orrery_json("trace", {folder / "run"}));

  const test::Outcome failure = test::orrery("grammar run --set n=20", {sieve, "--replay", file});
  const std::string lead = "To repeat this run: ";
  REQUIRE_THAT(failure.err, Contains("diverges") && Contains(lead));
  const std::string flags = failure.err.substr(failure.err.find(lead) + lead.size());
  const test::Outcome again = test::run({"sh", "-c", R"("$0" grammar run --set n=20 "$1" )" + flags,
                                         test::in_build_tree("bin/orrery"), sieve});
  CHECK(again.status == 1);
  CHECK(again.err == failure.err);
}

TEST_CASE("collectives, lattices and timelines replay, whatever network they planned for") {
  const std::string command =
      GENERATE("nbody --generate plummer --bodies 60 --steps 3", "heat --size 24x24 --steps 5",
               "epidemic --generate 200 --transmission 0.3 --days 6 --balance");
  const std::string network = GENERATE("shm --nodes 3", "threads --nodes 2",
                                       "switch --fabric mesh:2x3,startup=1ms --shuffle 1");
  INFO(command << " on " << network);
  const test::ScratchFolder folder;
  const std::string file = folder / "trace";
  const json untraced = orrery_json(command + " --transport " + network);
  const json recorded = orrery_json(command + " --transport " + network, {"--trace", file});
  CHECK(recorded.at("state_hash") == untraced.at("state_hash"));
  CHECK(orrery_json(command, {"--replay", file}).at("state_hash") == recorded.at("state_hash"));
}
