// What all facilities share; and stores, levels and conditions.

#include <orrery/process/condition.hpp>
#include <orrery/process/store.hpp>

#include <fmt/format.h>

#include <cmath>

#include "environment.hpp"

namespace orrery {
namespace detail {

std::string Visit::awaited() const {
  return facility != nullptr ? wanted() : "something that no longer exists";
}

void Visit::begin() {
  if (&facility->environment() != &process().environment) {
    const std::string what = wanted();
    facility = nullptr;
    throw std::logic_error(fmt::format(
        "it cannot wait for {}, which is another model's. Send that one an event", what));
  }
  since = process().environment.now;
  arrive();
}

void Visit::withdraw() noexcept {
  if (facility != nullptr && stage != Stage::fresh) leave();
}

Facility::Facility(std::string name)
    : Step(Kind::facility),
      environment_(Environment::current()),
      name_(std::move(name)),
      queue_(part("queue")),
      waits_(part("wait")) {}

Facility::~Facility() {
  if (reviews_due_ > 0) environment_.steps.remove_all(*this);
}

std::string Facility::title(const char* kind) const {
  return name_.empty() ? fmt::format("a {}", kind) : name_;
}

std::string Facility::part(const char* suffix) const {
  return name_.empty() ? "" : name_ + '.' + suffix;
}

void Facility::admit(Visit& visit) {
  leave_queue();
  count_wait(environment_.now - visit.since);
  set_aside(visit);
}

void Facility::set_aside(Visit& visit) {
  if (visit.is_linked()) visit.unlink();
  served_.push_back(visit);
}

void Facility::review_soon() {
  ++reviews_due_;
  environment_.steps.add_ready(*this);
}

void Facility::take() {
  --reviews_due_;
  review();
}

void Stock::Transfer::arrive() {
  auto& stock = owner<Stock>();
  if (way_ == Way::put) {
    stock.putters_.push_back(*this);
    stock.blocked_.add(1);
  } else {
    stock.getters_.push_back(*this);
    stock.join_queue();
  }
  stock.serve(way_);
}

void Stock::Transfer::leave() noexcept {
  auto& stock = owner<Stock>();
  unlink();
  if (stage != Stage::waiting) {
    give_back();
  } else if (way_ == Way::put) {
    stock.blocked_.add(-1);
  } else {
    stock.leave_queue();
  }
  stock.review_soon();
  facility = nullptr;
}

std::string Stock::Transfer::wanted() const {
  const auto& stock = owner<Stock>();
  return (way_ == Way::put ? "room in " : "something from ") + stock.title(stock.kind_);
}

void Stock::Transfer::take() {
  if (facility != nullptr) owner<Stock>().serve(way_ == Way::put ? Way::get : Way::put);
  if (stage == Stage::decided) finish();
}

void Stock::serve(Transfer::Way way) {
  Visits& line = way == Transfer::Way::put ? putters_ : getters_;
  for (auto next = line.begin(); next != line.end();) {
    auto& transfer = static_cast<Transfer&>(*next);
    const bool succeeded = transfer.attempt();
    // This may take others of the same process out of the line, so the next is found after it.
    if (succeeded) transfer.decide();
    ++next;
    if (succeeded && way == Transfer::Way::get) admit(transfer);
    if (succeeded && way == Transfer::Way::put) {
      blocked_.add(-1);
      set_aside(transfer);
    }
    if (!transfer.yields_to_next(succeeded)) return;
  }
}

void Stock::review() {
  serve(Transfer::Way::get);
  serve(Transfer::Way::put);
}

void Stock::expect_change() {
  environment().check_access();
  review_soon();
}

}  // namespace detail

class Level::Pour final : public Transfer {
 public:
  Pour(Level& level, Way way, double change) : Transfer(level, way), change_(change) {}

 private:
  bool attempt() override { return owner<Level>().change_by(change_); }
  bool yields_to_next(bool succeeded) const override { return succeeded; }
  void give_back() override { owner<Level>().contents_.add(std::max(-change_, 0.0)); }

  double change_;
};

Level::Level(std::string name, LevelOptions options)
    : Stock(std::move(name), "level"), capacity_(options.capacity) {
  check(options.initial);
  contents_.set(options.initial);
}

void Level::check(double amount) const {
  if (amount >= 0 && amount <= capacity_ && std::isfinite(amount)) return;
  throw std::invalid_argument(fmt::format("{} holds from 0 to {}, so an amount cannot be {}",
                                          title("level"), capacity_, amount));
}

bool Level::change_by(double change) {
  if (change > 0 ? capacity_ - amount() < change : amount() < -change) return false;
  contents_.add(change);
  return true;
}

Awaitable<> Level::put(double amount) {
  check(amount);
  return Awaitable<>(new Pour(*this, Transfer::Way::put, amount));
}

bool Level::try_put(double amount) {
  check(amount);
  expect_change();
  return !has_blocked() && change_by(amount);
}

Awaitable<> Level::get(double amount) {
  check(amount);
  return Awaitable<>(new Pour(*this, Transfer::Way::get, -amount));
}

class Condition::Watch final : public detail::Visit {
 public:
  Watch(Condition& condition, std::function<bool()> holds)
      : Visit(condition), holds_(std::move(holds)) {}

  /// A predicate is asked only at its process's own step, since those before it may change things.
  void notify() {
    if (!holds_) {
      decide();
    } else if (lane == Lane::none) {
      process().environment.steps.add_ready(*this);
    }
  }

 private:
  Condition& condition() const { return static_cast<Condition&>(*facility); }

  void arrive() override {
    condition().watches_.push_back(*this);
    condition().join_queue();
    if (holds_) notify();
  }

  void leave() noexcept override {
    if (stage == Stage::waiting) condition().leave_queue();
    unlink();
    facility = nullptr;
  }

  void take() override {
    if (holds_ && !holds_()) return;
    if (holds_ && facility != nullptr) condition().admit(*this);
    finish();
  }

  std::string wanted() const override { return condition().title("condition"); }

  std::function<bool()> holds_;
};

Awaitable<> Condition::wait() { return Awaitable<>(new Watch(*this, nullptr)); }

Awaitable<> Condition::until(std::function<bool()> holds) {
  return Awaitable<>(new Watch(*this, std::move(holds)));
}

void Condition::notify() {
  environment().check_access();
  for (auto next = watches_.begin(); next != watches_.end();) {
    auto& watch = static_cast<Watch&>(*next);
    watch.notify();
    ++next;
    if (watch.stage == Watch::Stage::decided) admit(watch);
  }
}

}  // namespace orrery
