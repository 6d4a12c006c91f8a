#include "cli/epidemic/command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <orrery/io/state_hash.hpp>

#include "cli/epidemic/model.hpp"
#include "cli/epidemic/network_file.hpp"
#include "cli/epidemic/results.hpp"
#include "cli/job.hpp"
#include "cli/loop_job.hpp"

namespace epidemic {
namespace {

using orrery::io::InputError;

constexpr int most_days = 1'000'000;
constexpr int default_contacts = 10;

struct Settings {
  std::optional<std::string> file;
  Reading reading;
  std::optional<int> generate;
  std::optional<int> contacts;
  std::optional<std::string> start;
  Disease disease;
  int days = 365;
  bool balance = false;
  std::optional<std::filesystem::path> curves;
  std::optional<std::filesystem::path> plot;
  std::optional<std::filesystem::path> cases;
  orrery::RunOptions checkpoints;
};

NetworkFile network_of(const Settings& settings, std::uint64_t seed) {
  if (settings.file.has_value() == settings.generate.has_value()) {
    throw InputError("give either a FILE of contacts or --generate N");
  }
  const Reading& reading = settings.reading;
  if (settings.file) {
    if (settings.contacts) throw InputError("--contacts goes only with --generate");
    return read_network(*settings.file, reading);
  }
  if (reading.format || !reading.columns.empty() || reading.has_header || reading.has_names) {
    throw InputError("--format, --columns, --header and --names go only with a FILE");
  }
  const int contacts = settings.contacts.value_or(default_contacts);
  if (contacts % 2 != 0) {
    throw InputError(fmt::format("--contacts has to be even, not {}", contacts));
  }
  return {generate(*settings.generate, contacts, seed)};
}

Rank first_case_of(const Settings& settings, const Population& population) {
  if (!settings.start) return 0;
  std::optional<Rank> rank = population.find(*settings.start);
  if (!rank && population.names.empty()) {
    try {
      rank = population.rank_of(cli::unsigned_integer()(*settings.start));
    } catch (const InputError& error) {
      throw InputError(fmt::format("--start {}: {}", *settings.start, error.what()));
    }
  }
  if (rank) return *rank;
  throw InputError(fmt::format("--start {}: nobody in {} has this id; they lie between {} and {}",
                               *settings.start, settings.file.value_or("the network"),
                               population.label_of(0),
                               population.label_of(population.network.people - 1)));
}

cli::Summary report(const Settings& settings, const Population& population,
                    const Outbreak& outbreak) {
  const std::vector<Day> days = curves_of(outbreak.cases, population.network.people, settings.days);
  if (settings.curves) write_curves(*settings.curves, days);
  if (settings.plot) write_plot(*settings.plot, days);
  if (settings.cases) write_cases(*settings.cases, outbreak.cases, population);

  std::vector<std::uint64_t> new_cases(days.size());
  std::ranges::transform(days, new_cases.begin(), &Day::new_cases);
  while (new_cases.back() == 0) new_cases.pop_back();
  const auto peak = std::ranges::max_element(days, {}, &Day::infectious);
  cli::Summary summary;
  summary.add("people", population.network.people)
      .add("total_cases", outbreak.cases.size())
      .add("peak_day", peak - days.begin())
      .add("peak_infectious", peak->infectious)
      .add("still_infectious", days.back().infectious)
      .add("new_cases", new_cases)
      .add("state_hash", state_hash(outbreak.cases, population));
  if (settings.balance) summary.add("migrations", outbreak.migrations);
  return summary;
}

void require_same(const Population& population, const Scenario& scenario,
                  orrery::Checkpoint& checkpoint) {
  const Network& network = population.network;
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(network.starts)));
  hash.add(std::as_bytes(std::span(network.listed)));
  hash.add(std::as_bytes(std::span(network.keys)));
  checkpoint.require("--seed", std::to_string(scenario.seed));
  checkpoint.require("the number of people", std::to_string(network.people));
  checkpoint.require("the network's hash", hash.text());
  checkpoint.require_if_saved("the hash of the people's ids", population.ids_hash());
  checkpoint.require("--start", population.label_of(scenario.first_case));
  checkpoint.require("--transmission", fmt::format("{}", scenario.disease.transmission));
  checkpoint.require("--infectious-days", std::to_string(scenario.disease.infectious_days));
}

orrery::Task<cli::Summary> perform(const Settings& settings, const Population& population,
                                   const Scenario& scenario, orrery::RunLoop& loop) {
  const Outbreak outbreak = co_await simulate(population.network, scenario, loop);
  co_return report(settings, population, outbreak);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const NetworkFile file = network_of(settings, invocation.seed);
  const Population& population = file.population;
  const Scenario scenario{.disease = settings.disease,
                          .first_case = first_case_of(settings, population),
                          .last_day = settings.days,
                          .seed = invocation.seed,
                          .balance = settings.balance};
  orrery::RunLoop loop("orrery epidemic", settings.checkpoints);
  require_same(population, scenario, loop.checkpoint());
  cli::Summary summary = cli::run_job(invocation, [&](orrery::Runtime& runtime) {
    return cli::run_loop(runtime, loop,
                         [&] { return perform(settings, population, scenario, loop); });
  });
  if (!file.format.empty()) summary.add("format", file.format);
  if (!file.columns.empty()) summary.add("columns", file.columns);
  return summary;
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "epidemic",
      .purpose = "Spread a disease over a contact network, with an actor for each person",
      .examples = {"orrery epidemic contacts.csv --start 3466 --transmission 0.1 --plot curves.svg",
                   "orrery epidemic --generate 1000000 --infectious-days 4 --days 60 --nodes 2"}};
  Settings& settings = command.runs(run);
  command.option("FILE", settings.file, cli::text(),
                 "Who meets whom: an edge list, or a Matrix Market, Pajek, DIMACS or METIS file");
  command.option("--columns NAMES", settings.reading.columns, cli::text(),
                 "An edge list's columns in order, such as _,source,target,weight; _ skips one");
  command.choice<Format>("--format", settings.reading.format, format_names(),
                         "The file's format, if it does not state it (default edge-list)");
  command.choice<bool>("--header", settings.reading.has_header, {{"yes", true}, {"no", false}},
                       "Settles a first row that could be a contact, or a header or counts");
  command.flag("--names", settings.reading.has_names,
               "Take ids as text, exactly as written, even if they look like numbers or alike");
  command.option("--generate N", settings.generate, cli::small_integer(1),
                 "In place of a file, a random network of people 0 to N - 1");
  command.option("--contacts K", settings.contacts, cli::small_integer(2, 1000),
                 "How many others each of them meets, an even number (default 10)");
  command.option("--start ID", settings.start, cli::text(),
                 "Who is infected on day 0, by number or name (default: the lowest id)");
  command.option("--transmission P", settings.disease.transmission, cli::between(0, 1),
                 "The chance of infecting one contact on one day (default 0.1)");
  command.option("--infectious-days D", settings.disease.infectious_days,
                 cli::small_integer(1, most_days),
                 "On how many days a case can infect others (default 5)");
  command.option("--days N", settings.days, cli::small_integer(0, most_days),
                 "The last day to simulate (default 365)");
  command.flag("--balance", settings.balance, "Move people between the nodes by their load, daily");
  command.option("--out FILE.csv", settings.curves, cli::output_file(),
                 "Write the curves, a row a day");
  command.option("--plot FILE.svg", settings.plot, cli::output_file({".svg"}), "Draw the curves");
  command.option("--cases FILE.csv", settings.cases, cli::output_file(),
                 "Write who was infected, and when");
  cli::add_checkpoint_options(command, settings.checkpoints, "day");
  return command;
}

}  // namespace epidemic
