// What happens at a process's `co_await`.

#include <orrery/process/combinations.hpp>

#include <fmt/format.h>

#include "environment.hpp"

namespace orrery {
namespace detail {

namespace {

[[noreturn]] void throw_interrupt(Environment& model) {
  throw *std::exchange(model.interrupt, std::nullopt);  // NOLINT(misc-throw-by-value-*)
}

[[noreturn, gnu::cold]] void refuse_delay(double delay) {
  throw std::invalid_argument(fmt::format("a process cannot wait for a time of {}", delay));
}

void check_delay(double delay) {
  if (!(delay >= 0)) refuse_delay(delay);
}

/// Fails the run, unless what `what` names was cut short by an exception or an end.
[[gnu::cold, gnu::noinline]] void report_unused(const std::invocable auto& what) noexcept {
  if (std::uncaught_exceptions() > 0) return;
  Environment* model = nullptr;
  try {
    model = Environment::current_if_any();
  } catch (const std::logic_error&) {  // The node has ended.
    return;
  }
  if (model == nullptr || model->is_discarding) return;
  model->fail(fmt::format("{}at time {}: {}",
                          model->active != nullptr ? model->active->title() + ' ' : "", model->now,
                          what()));
}

/// A hold that is a part of something else.
class Timeout final : public Wait {
 public:
  Timeout(double delay, Priority priority) : delay_(delay), priority_(priority) {
    check_delay(delay);
  }

  std::string awaited() const override { return "time to pass"; }

 private:
  void begin() override {
    Environment& model = process().environment;
    model.steps.add(*this, model.now, model.now + delay_, priority_);
  }

  double delay_;
  Priority priority_;
};

class EndOf final : public Joiner {
 public:
  EndOf(ProcessHandle other, bool owns, ResultBox result)
      : other_(std::move(other)), owns_(owns), result_(std::move(result)) {}

  std::string awaited() const override {
    return "the end of " + (other_.is_alive() ? other_.state()->title() : "a process");
  }
  bool has_failed() const override { return ending().error != nullptr; }

 private:
  ProcessState::Ending& ending() const { return other_.state()->ending(); }

  void begin() override {
    if (other_.state() == &process() || &other_.state()->environment != &process().environment) {
      throw std::logic_error("a process can await only another process of its own model");
    }
    if (!other_.state()->is_known_to_have_ended()) return ending().joiners.push_back(*this);
    finish();
  }

  void withdraw() noexcept override {
    if (is_linked()) unlink();
    if (owns_) other_.cancel();
    if (stage == Stage::done && has_failed() && !ending().error_is_known) {
      other_.state()->environment.fail(ending().error_text);
    }
  }

  void deliver(void* result) override {
    if (has_failed()) {
      ending().error_is_known = true;
      std::rethrow_exception(ending().error);
    }
    if (result_.deliver != nullptr) result_.deliver(result_.box.get(), result);
  }

  ProcessHandle other_;
  bool owns_;
  ResultBox result_;
};

std::vector<OwnedWait> ends_of(const std::vector<ProcessHandle>& processes) {
  std::vector<OwnedWait> ends;
  ends.reserve(processes.size());
  for (const ProcessHandle& process : processes) ends.push_back(process.into_wait());
  return ends;
}

struct GatherPosition {
  static std::size_t from(auto& parts) { return parts.winner(); }
};

}  // namespace

Combination* Wait::whole() const { return is_part_ ? static_cast<Combination*>(owner_) : nullptr; }

ProcessState& Wait::process() const {
  const Wait* outermost = this;
  while (outermost->is_part_) outermost = outermost->whole();
  return static_cast<ProcessState&>(*outermost->owner_);
}

void Wait::open(ProcessState& process) {
  owner_ = &process;
  stage = Stage::waiting;
  begin();
}

void Wait::open(Combination& whole) {
  owner_ = &whole;
  is_part_ = true;
  stage = Stage::waiting;
  begin();
}

void Wait::decide() {
  stage = Stage::decided;
  process().environment.steps.add_ready(*this);
  if (is_part_) whole()->part_decided(*this);
}

void Wait::finish() {
  stage = Stage::done;
  if (is_part_) {
    whole()->part_done(*this);
  } else if (process().wait == this) {  // Or else it has yet to suspend, and now will not.
    process().take();
  }
}

void Wait::abandon() noexcept {
  if (stage == Stage::closed) return;
  if (lane != Lane::none) process().environment.steps.remove(*this);
  withdraw();
  stage = Stage::closed;
}

void Wait::hand_over(void* result) {
  if (stage != Stage::done) throw_interrupt(process().environment);
  stage = Stage::closed;
  deliver(result);
}

void DropWait::operator()(Wait* wait) const noexcept {
  if (wait->stage == Wait::Stage::fresh) {
    report_unused([&] {
      return fmt::format("a wait for {} was never awaited. Put co_await before it",
                         wait->awaited());
    });
  }
  wait->abandon();
  delete wait;
}

[[gnu::noinline]] void check_outlasts_call(const volatile void* argument,
                                           const std::source_location& process) {
  Environment& model = Environment::current();
  const auto address = reinterpret_cast<std::uintptr_t>(argument);
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (address < here || address >= model.stack_top) [[likely]] {
    return;
  }
  model.fail(fmt::format(
      "at time {}: the process {} ({}) refers to a temporary or a local that is gone before it "
      "begins. Have it take that by value. A lambda that is a process must capture nothing",
      model.now, function_at(process), line_at(process)));
}

void DropFrame::operator()(ProcessFrame* frame) const noexcept {
  if (frame->process == nullptr) {
    report_unused([&] {
      return fmt::format(
          "the process {} never ran. Put co_await before it, or start(...) around it",
          function_at(frame->where));
    });
  }
  frame->coroutine().destroy();
}

void ProcessFrame::unhandled_exception() const noexcept {
  process->environment.thrown = std::current_exception();
}

void ProcessFrame::begin_hold(double delay) const {
  check_delay(delay);
  Environment& model = process->environment;
  model.steps.add(*process, model.now, model.now + delay, {});
}

void ProcessFrame::end_hold() const {
  if (process->environment.interrupt) throw_interrupt(process->environment);
}

void ProcessFrame::begin_wait(Wait* wait) const {
  if (wait == nullptr || wait->stage != Wait::Stage::fresh) {
    throw std::logic_error("a wait can be awaited only once");
  }
  wait->open(*process);
  // What would be the very next step needs no suspension.
  if (process->environment.steps.take_if_next(*wait, process->environment.now)) wait->take();
  if (wait->stage != Wait::Stage::done) process->wait = wait;
}

void ProcessFrame::begin_call(ProcessFrame* callee) {
  if (callee == nullptr || callee->process != nullptr) {
    throw std::logic_error("a process runs only once");
  }
  callee->process = process;
  callee->caller = this;
  process->frame = callee;
}

void ProcessFrame::end_call() const {
  std::exception_ptr& thrown = process->environment.thrown;
  if (thrown) std::rethrow_exception(std::exchange(thrown, {}));
}

Combination::Combination(Needs needs, std::vector<OwnedWait> parts)
    : needs_(needs), parts_(std::move(parts)), left_(parts_.size()) {
  for (const OwnedWait& part : parts_) {
    if (!part || part->stage != Stage::fresh) {
      throw std::logic_error("a wait can be awaited only once");
    }
  }
}

void Combination::begin() {
  if (parts_.empty()) decide();
  for (const OwnedWait& part : parts_) {
    if (part->stage == Stage::fresh) part->open(*this);
  }
}

void Combination::withdraw() noexcept {
  for (const OwnedWait& part : parts_) part->abandon();
}

void Combination::choose(Wait& part) {
  if (winner_ != nullptr) return;
  winner_ = &part;
  for (const OwnedWait& other : parts_) {
    if (other.get() != winner_) other->abandon();
  }
}

void Combination::part_decided(Wait& part) {
  if (needs_ == Needs::first) choose(part);
}

void Combination::part_done(Wait& part) {
  if (needs_ == Needs::first || part.has_failed()) choose(part);
  if (winner_ != nullptr || --left_ == 0) decide();
}

std::size_t Combination::winner() const {
  return std::ranges::find(parts_, winner_, &OwnedWait::get) - parts_.begin();
}

void Combination::deliver(void* /*result*/) {
  if (has_failed()) winner_->hand_over(nullptr);
}

std::string Combination::awaited() const {
  constexpr int most_named = 3;
  std::string text;
  int open = 0;
  for (const OwnedWait& part : parts_) {
    if (part->stage > Stage::waiting || ++open > most_named) continue;
    if (open > 1) text += needs_ == Needs::first ? " or " : " and ";
    text += part->awaited();
  }
  if (open > most_named) text += fmt::format(", among {}", open);
  return open > 0 ? text : "its turn";
}

}  // namespace detail

detail::OwnedWait Hold::into_wait() const {
  return detail::OwnedWait(new detail::Timeout(delay_, {}));
}

Awaitable<> hold(double delay, Priority priority) {
  return Awaitable<>(new detail::Timeout(delay, priority));
}

detail::OwnedWait ProcessHandle::into_wait(bool owns, detail::ResultBox result) const {
  if (process_ == nullptr) throw std::logic_error("an empty ProcessHandle cannot be awaited");
  return detail::OwnedWait(new detail::EndOf(*this, owns, std::move(result)));
}

Awaitable<std::size_t> first_of(const std::vector<ProcessHandle>& processes) {
  if (processes.empty()) throw std::invalid_argument("there is no first of no processes");
  return Awaitable<std::size_t>(new detail::CombinationOf<std::size_t, detail::GatherPosition>(
      detail::Combination::Needs::first, detail::ends_of(processes)));
}

Awaitable<> all_of(const std::vector<ProcessHandle>& processes) {
  return Awaitable<>(
      new detail::Combination(detail::Combination::Needs::all, detail::ends_of(processes)));
}

std::optional<Interrupted> Interruptible::Awaiter::await_resume() const {
  if (wait->stage != detail::Wait::Stage::done) {
    return std::exchange(detail::Environment::current().interrupt, std::nullopt);
  }
  wait->hand_over(nullptr);
  return std::nullopt;
}

}  // namespace orrery
