// How a model runs its processes.

#include "environment.hpp"

#include <orrery/detail/array/streams.hpp>
#include <orrery/detail/process/facility.hpp>
#include <orrery/detail/request.hpp>
#include <orrery/detail/tracing.hpp>
#include <orrery/net/detail/caught_text.hpp>
#include <orrery/node.hpp>
#include <orrery/options.hpp>
#include <orrery/process/trial.hpp>

#include <fmt/format.h>

#include "text_hash.hpp"

namespace orrery {
namespace detail {

using net::detail::caught_text;

namespace {

std::weak_ptr<NodeProcesses>& own_node() { return node_local<std::weak_ptr<NodeProcesses>>(); }

/// g++ makes a frame's size a multiple of its alignment, by which the pool goes. clang may not.
std::size_t frame_size(std::size_t size) {
#ifdef __clang__
  size = (size + 15) / 16 * 16;
#endif
  return size;
}

}  // namespace

std::shared_ptr<NodeProcesses> NodeProcesses::of_this_node() {
  std::shared_ptr<NodeProcesses> node = own_node().lock();
  if (!node) {
    own_node() = node = std::make_shared<NodeProcesses>();
    node->has_own_thread = current_options().transport != Transport::emulated_switch;
  }
  return node;
}

void NodeProcesses::make_current(Environment* model) {
  current = model;
  if (has_own_thread) running_model = model != nullptr && model->is_running ? model : nullptr;
}

Environment::Environment()
    : node(NodeProcesses::of_this_node()),
      trial(std::exchange(node->trial, nullptr)),
      made_in_(current_context()) {
  if (node->current != nullptr && (node->current->is_running || node->current->is_being_made())) {
    throw std::logic_error(
        "a Model is made by a Simulation, by replicate or as an array's element, and not inside "
        "another. A part of a model is a plain class, which may have resources and processes");
  }
  if (trial != nullptr) seed_streams(trial->seed, 0);
  node->current = this;
}

Environment::~Environment() {
  end_processes();
  if (node->current == this) node->current = nullptr;
}

bool Environment::is_being_made() const {
  const Context& running = current_context();
  return !is_running && running.actor == made_in_.actor && running.handler == made_in_.handler;
}

Environment* Environment::current_if_any() {
  const std::shared_ptr<NodeProcesses> own = own_node().lock();
  Environment* const model = own ? own->current : nullptr;
  return model != nullptr && (model->is_running || model->is_being_made()) ? model : nullptr;
}

Environment& Environment::look_for_current() {
  if (Environment* const model = current_if_any()) return *model;
  throw std::logic_error(
      "processes, resources, statistics and rng() belong to a class that derives from "
      "orrery::Model. Use them in its members' initialisers, its processes or its events");
}

void Environment::check_access() const {
  if (is_running || !clock) return;
  throw std::logic_error(
      "an element's processes and resources change only in its own events. Schedule one for it");
}

std::uint64_t Environment::run_before(double time, std::uint64_t most) {
  throw_if_failed();
  if (now >= time) return 0;
  std::uint64_t taken = 0;
  try {
    for (; !failure_; ++taken) {
      Step* step = steps.take_due(now);
      if (step == nullptr) {
        const double next = steps.earliest_later();
        if (next >= time || taken >= most) break;
        now = next;
        step = steps.take_later();
      }
      if (step->step_kind == Kind::process) {
        static_cast<ProcessState*>(step)->take();
      } else if (step->step_kind == Kind::facility) {
        static_cast<Facility*>(step)->take();
      } else {
        step->take();
      }
    }
  } catch (...) {  // From a filter or a predicate.
    fail(fmt::format("at time {}: {}", now, caught_text()));
  }
  throw_if_failed();
  return taken;
}

void Environment::fail(std::string cause) {
  if (!failure_) failure_ = std::move(cause);
}

void Environment::throw_if_failed() const {
  if (failure_) throw std::runtime_error(*failure_);
}

void Environment::disturb(ProcessState& process, std::optional<Interrupted> cause) {
  check_access();
  if (process.frame == nullptr) return;
  if (!cause && process.lane == Lane::urgent) steps.remove(process);  // So it never begins.
  disturbances_.push_back({ProcessHandle(&process), std::move(cause)});
  steps.add_urgent(*this);
}

void Environment::take() {
  Disturbance first = std::move(disturbances_.front());
  disturbances_.pop_front();
  ProcessState& process = *first.process.state();
  const bool will_never_begin = process.lane == Lane::none && process.wait == nullptr;
  if (process.frame == nullptr || (first.interrupt && will_never_begin)) return;
  steps.remove(process);
  if (process.wait != nullptr) process.wait->abandon();
  if (!first.interrupt) return process.end();
  interrupt = std::move(first.interrupt);
  process.take();
}

void Environment::end_processes() {
  const bool was_running = std::exchange(is_running, true);
  fail("the model has ended");
  while (!processes.empty()) {
    ProcessState& last = processes.back();
    last.frame != nullptr ? last.end() : last.leave();
  }
  disturbances_.clear();
  is_running = was_running;
}

Random Environment::fresh_stream(std::string_view name) const {
  return {seed_ + static_cast<std::uint64_t>(StreamTag::processes), owner_, hash_of_text(name)};
}

Random& Environment::stream(std::string_view name) {
  const auto found = streams_.find(name);
  return (found != streams_.end() ? found : streams_.emplace(name, fresh_stream(name)).first)
      ->second;
}

void Environment::seed_streams(std::uint64_t seed, std::uint64_t owner) {
  for (auto& [name, random] : streams_) {
    if (random() == fresh_stream(name)()) continue;
    throw std::logic_error(
        "an element drew from rng() in its constructor, before it had its timeline's seed. Draw in "
        "run()");
  }
  seed_ = seed;
  owner_ = owner;
  for (auto& [name, random] : streams_) random = fresh_stream(name);
}

void ProcessState::take() { frame != nullptr ? resume() : make_end_known(); }

// A coroutine that calls another, or returns to one, comes back here first. That keeps the stack
// flat at any level of optimisation.
inline void ProcessState::resume() {
  wait = nullptr;
  environment.active = this;
  for (;;) {
    ProcessFrame* const resumed = frame;
    resumed->coroutine().resume();
    if (!resumed->coroutine().done()) {
      if (frame == resumed) break;
    } else if (resumed->caller != nullptr) {
      frame = resumed->caller;
    } else {
      environment.active = nullptr;
      if (environment.thrown) note_failure(std::exchange(environment.thrown, {}));
      return end();
    }
  }
  environment.active = nullptr;
}

[[gnu::cold]] void ProcessState::note_failure(std::exception_ptr error) {
  Ending& own = ending();
  own.error = std::move(error);
  std::string cause;
  try {
    std::rethrow_exception(own.error);
  } catch (const Interrupted& interrupt) {
    cause = fmt::format(
        "it was interrupted{}. Catch orrery::Interrupted, or wait by interruptible(...)",
        interrupt.cause().empty() ? "" : " (" + interrupt.cause() + ")");
  } catch (...) {
    cause = caught_text();
  }
  own.error_text = fmt::format("{} at time {}: {}", title(), environment.now, cause);
}

void ProcessState::end() {
  Environment& model = environment;
  model.steps.remove(*this);
  if (wait != nullptr) std::exchange(wait, nullptr)->abandon();
  ProcessFrame* first = std::exchange(frame, nullptr);
  while (first->caller != nullptr) first = first->caller;
  model.is_discarding = true;
  first->coroutine().destroy();
  model.is_discarding = false;
  if (references > 1 || ending_) return model.steps.add_ready(*this);
  leave();
}

[[gnu::noinline]] void ProcessState::make_end_known() {
  List<Joiner>& joiners = ending().joiners;
  if (ending_->error && joiners.empty()) environment.fail(ending_->error_text);
  while (!joiners.empty()) {
    Joiner& joiner = joiners.front();
    joiner.unlink();
    joiner.finish();
  }
  leave();
}

void ProcessState::leave() {
  environment.steps.remove(*this);
  environment.processes.erase(environment.processes.iterator_to(*this));
  release();
}

std::string ProcessState::title() const {
  const ProcessFrame* first = frame;
  while (first->caller != nullptr) first = first->caller;
  return fmt::format("{} #{}", function_at(first->where), number);
}

std::string function_at(const std::source_location& where) {
  std::string text = where.function_name();
  const std::string_view unnamed = "(anonymous namespace)";
  for (auto at = text.find(unnamed); at != std::string::npos; at = text.find(unnamed)) {
    text.erase(at, unnamed.size());
  }
  text.resize(std::min(text.size(), text.find('(')));
  if (text.ends_with('>')) text.resize(std::min(text.size(), text.rfind('<')));
  return text.substr(text.find_last_of(": ") + 1);
}

std::string line_at(const std::source_location& where) {
  const std::string_view file = where.file_name();
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), where.line());
}

// NOLINTBEGIN(misc-new-delete-overloads): they are sized.
void* Pooled::operator new(std::size_t size) {
  return Environment::current().node->pool.take(size);
}
void* ProcessFrame::operator new(std::size_t size) {
  return Pooled::operator new(frame_size(size));
}
// NOLINTEND(misc-new-delete-overloads)

void Pooled::operator delete(void* block, std::size_t size) noexcept {
  BlockPool::give_back(block, size);
}

void ProcessFrame::operator delete(void* frame, std::size_t size) noexcept {
  BlockPool::give_back(frame, frame_size(size));
}

}  // namespace detail

ProcessHandle detail::start_frame(OwnedFrame frame) {
  Environment& model = Environment::current();
  if (!frame || frame->process != nullptr) throw std::logic_error("a process runs only once");
  auto* const state = new ProcessState(model, *frame, ++model.started);
  frame.release()->process = state;
  model.processes.push_back(*state);
  model.steps.add_urgent(*state);
  return ProcessHandle(state);
}

ProcessHandle this_process() {
  detail::ProcessState* const process = detail::Environment::current().active;
  if (process == nullptr) throw std::logic_error("this_process() is for a process");
  return ProcessHandle(process);
}

ProcessHandle::ProcessHandle(detail::ProcessState* process) : process_(process) {
  if (process_ != nullptr) ++process_->references;
}

ProcessHandle::~ProcessHandle() {
  if (process_ != nullptr) process_->release();
}

bool ProcessHandle::is_alive() const { return process_ != nullptr && process_->frame != nullptr; }

void ProcessHandle::interrupt(std::string cause) const {
  if (is_alive()) process_->environment.disturb(*process_, Interrupted(std::move(cause)));
}

void ProcessHandle::cancel() const {
  if (is_alive()) process_->environment.disturb(*process_, std::nullopt);
}

}  // namespace orrery
