// A model as its user sees it, and how it is driven: by itself, or by a timeline.

#include <orrery/process/simulation.hpp>

#include <fmt/format.h>

#include <cmath>

#include "environment.hpp"

namespace orrery {

using detail::Environment;

namespace {

constexpr double never = std::numeric_limits<double>::infinity();

}  // namespace

Random& rng() {
  Environment& model = Environment::current();
  if (model.own_stream == nullptr) model.own_stream = &model.stream({});
  return *model.own_stream;
}

Random& rng(std::string_view name) { return Environment::current().stream(name); }

const double* Trial::read(std::string_view name, bool is_whole, double least, double most) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  if (found == parameters.end()) return nullptr;
  found->has_been_read = true;
  const double value = found->value;
  if (!is_whole || (value == std::floor(value) && value >= least && value < most + 1)) {
    return &found->value;
  }
  throw std::invalid_argument(fmt::format(
      "the parameter {} is {}, which the type of its default cannot hold. Write that default with "
      "a decimal point",
      name, value));
}

Model::Model() : environment_(std::make_unique<Environment>()) {}
Model::~Model() = default;

double Model::now() const { return environment_->time(); }
Trial* Model::trial() const { return environment_->trial; }
void Model::end_processes() noexcept { environment_->end_processes(); }

detail::EventContext& Model::event_context() const {
  if (environment_->event != nullptr) return *environment_->event;
  throw std::logic_error(
      "a model can use a timeline only as one of its elements, in its own processes and events");
}

Measures Model::measures() const {
  Measures measures;
  for (const detail::Statistic& statistic : environment_->statistics) {
    if (!statistic.name().empty()) statistic.report(measures);
  }
  return measures;
}

void Model::reset_statistics() {
  for (detail::Statistic& statistic : environment_->statistics) statistic.reset();
}

std::string Model::waiting() const {
  struct Group {
    std::string first;
    std::string place;
    std::string awaited;
    std::size_t others = 0;
  };
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, std::size_t> numbers;
  for (const detail::ProcessState& process : environment_->processes) {
    if (process.frame == nullptr) continue;
    const std::string place = detail::line_at(process.frame->where);
    const std::string awaited = process.wait != nullptr ? process.wait->awaited()
                                : process.lane == detail::Step::Lane::later ? "time to pass"
                                                                            : "its turn";
    const auto [found, is_new] = numbers.try_emplace({place, awaited}, groups.size());
    if (is_new) {
      groups.push_back({process.title(), place, awaited});
    } else {
      ++groups[found->second].others;
    }
  }
  std::string text;
  for (const Group& group : groups) {
    text += fmt::format("{}: {} {} for {}\n", group.place, group.first,
                        group.others == 0 ? "waits" : fmt::format("and {} more wait", group.others),
                        group.awaited);
  }
  return text;
}

namespace detail {

[[gnu::noinline]] Running::Running(Environment& environment)
    : environment_(environment), outer_(environment.node->current) {
  if (environment.is_running) throw std::logic_error("a model cannot be run by its own process");
  if (outer_ != nullptr && !outer_->is_running) outer_ = nullptr;
  environment.is_running = true;
  environment.stack_top = reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa());
  environment.node->make_current(&environment);
}

Running::~Running() {
  environment_.is_running = false;
  environment_.stack_top = 0;
  environment_.node->make_current(outer_);
}

Making::Making(Trial& trial) : node_(NodeProcesses::of_this_node()), outer_(node_->current) {
  node_->make_current(nullptr);
  node_->trial = &trial;
}

Making::~Making() {
  node_->trial = nullptr;
  node_->make_current(outer_);
}

bool advance(const Model& model, double time, std::uint64_t most) {
  Environment& environment = model.environment();
  if (!(time >= environment.now)) {
    throw std::invalid_argument(
        fmt::format("cannot run until time {}: the model is at {}", time, environment.now));
  }
  if (environment.started == 0) {
    throw std::logic_error("the model has no process. Give it a public member `Process run()`");
  }
  const Running running(environment);
  environment.run_before(time, most);
  if (environment.steps.next_time(environment.now) < time) return false;
  if (time != never) environment.now = time + 0.0;  // Never -0, whose bits are out of order.
  return true;
}

bool has_run_dry(const Model& model) {
  return model.environment().steps.next_time(model.now()) == never;
}

Turn::Turn(const Model& element, EventContext& context)
    : environment_(element.environment()), running_(environment_), is_first_(!environment_.clock) {
  environment_.now = context.time + 0.0;
  if (is_first_) {
    environment_.seed_streams(context.seed(), context.id);
    environment_.clock = context.clock();
    // One that is born in a run has no past.
    for (Statistic& statistic : environment_.statistics) statistic.start_clock();
  }
  environment_.event = &context;
}

Turn::~Turn() { environment_.event = nullptr; }

void Turn::run_processes() {
  EventContext& context = *environment_.event;
  context.leave_uncounted();
  environment_.turn = {};
  for (;;) {
    const double limit = context.count_steps(environment_.run_before(never, 0));
    const double next = environment_.steps.next_time(environment_.now);
    if (next >= limit) return;
    context.time = environment_.now = next;
  }
}

void Turn::end(HandlerId handler) {
  environment_.throw_if_failed();
  const EventContext& context = *environment_.event;
  const double next = environment_.steps.next_time(environment_.now);
  if (next == environment_.turn.time) return;
  context.cancel(std::exchange(environment_.turn, {}));
  if (next != never) environment_.turn = context.schedule_turn(next, handler, environment_.turns++);
}

}  // namespace detail
}  // namespace orrery
