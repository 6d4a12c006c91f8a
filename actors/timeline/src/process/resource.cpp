#include <orrery/process/resource.hpp>

#include <fmt/format.h>

#include <cmath>
#include <tuple>

#include "environment.hpp"

namespace orrery {

class Resource::Request : public detail::Visit {
 public:
  Request(Resource& resource, double urgency) : Visit(resource), priority(urgency) {}

  using Visit::process;
  virtual bool preempts() const { return false; }
  /// It has its claim, and is out of the queue.
  virtual void granted() { decide(); }

  double priority;
  Claim claim;

 protected:
  Resource& resource() const { return static_cast<Resource&>(*facility); }

  void arrive() override {
    if (resource().queue().value() == 0 && resource().has_free_unit())
      return resource().grant(*this);
    Requests& requests = resource().requests_;
    auto list = requests.begin();
    if (list == requests.end() || list->first != priority) {
      if (list != requests.end() && list->second.empty()) requests.clear();
      list = requests.try_emplace(priority).first;
    }
    list->second.push_back(*this);
    resource().join_queue();
    resource().review();
  }

  void leave() noexcept override {
    const bool was_first = resource().first_request() == this;
    unlink();
    if (claim.holding_) {
      claim.release();
    } else {
      resource().forget_if_empty(resource().requests_.find(priority));
      resource().leave_queue();
      resource().reneged_.add();
      if (was_first) resource().review_soon();
    }
    facility = nullptr;
  }

 private:
  void deliver(void* result) override {
    if (claim && facility != nullptr) resource().count_wait(claim.holding_->granted - since);
    detail::set_result<Claim>(result, std::move(claim));
  }

  std::string wanted() const override {
    constexpr int most_named = 3;
    std::string text = resource().title("resource");
    int named = 0;
    for (const detail::Holding& holding : resource().holdings_) {
      text += named == 0 ? " (held by " : ", ";
      if (++named > most_named) return text + "and others)";
      text += holding.holder.is_alive() ? holding.holder.state()->title() : "an ended process";
    }
    return named > 0 ? text + ')' : text;
  }
};

class Resource::PreemptingRequest final : public Request {
 public:
  using Request::Request;

  bool preempts() const override { return true; }
};

/// It takes the steps of SimPy's `request | timeout`. So one whose patience ends at the very time
/// at which a unit comes free reneges, unless it hears of the grant first.
class Resource::ImpatientRequest final : public Request {
 public:
  ImpatientRequest(Resource& resource, const RequestOptions& options)
      : Request(resource, options.priority.value),
        patience_(options.patience.value),
        preempts_(options.preempt) {}

  bool preempts() const override { return preempts_; }
  void granted() override { process().environment.steps.add_ready(grant_); }

 private:
  struct Cause final : Step {
    explicit Cause(ImpatientRequest& own) : request(own) {}

    void take() override {
      has_come = true;
      if (request.stage == Stage::waiting) request.decide();
    }

    bool has_come = false;
    ImpatientRequest& request;
  };

  void arrive() override {
    Request::arrive();
    detail::Environment& model = process().environment;
    model.steps.add(deadline_, model.now, model.now + patience_, {});
  }

  void withdraw() noexcept override {
    drop_steps();
    Request::withdraw();
  }

  void take() override {
    drop_steps();
    if (!grant_.has_come && facility != nullptr) {
      if (claim.holding_) resource().reneged_.add();
      leave();
    }
    finish();
  }

  void drop_steps() {
    for (Cause* cause : {&grant_, &deadline_}) {
      if (cause->lane != Lane::none) process().environment.steps.remove(*cause);
    }
  }

  Cause grant_{*this};
  Cause deadline_{*this};
  double patience_;
  bool preempts_;
};

Resource::Resource(std::string name, std::int64_t capacity) : Facility(std::move(name)) {
  set_capacity(capacity);
}

Resource::~Resource() {
  for (detail::Holding& holding : holdings_) holding.resource = nullptr;
}

Awaitable<Claim> Resource::acquire() { return Awaitable<Claim>(new Request(*this, 0)); }

Awaitable<Claim> Resource::acquire(const RequestOptions& options) {
  if (std::isnan(options.priority.value) || !(options.patience.value >= 0)) {
    throw std::invalid_argument(
        fmt::format("a request for {} cannot have a priority of {} and a patience of {}",
                    title("resource"), options.priority.value, options.patience.value));
  }
  const double priority = options.priority.value;
  return Awaitable<Claim>(std::isfinite(options.patience.value)
                              ? new ImpatientRequest(*this, options)
                          : options.preempt ? new PreemptingRequest(*this, priority)
                                            : new Request(*this, priority));
}

void Resource::set_capacity(std::int64_t capacity) {
  if (capacity < 0) {
    throw std::invalid_argument(
        fmt::format("{} cannot have a capacity of {}", title("resource"), capacity));
  }
  environment().check_access();
  const auto waiting = static_cast<std::int64_t>(queue().value());
  for (auto more = std::min(capacity - this->capacity(), waiting); more > 0; --more) review_soon();
  capacity_.set(static_cast<double>(capacity));
}

// Each unit that comes free brings a review of its own, so one serves one request at most.
void Resource::review() {
  Request* const first = first_request();
  if (first == nullptr) return;
  if (in_use_.value() == capacity_.value() && first->preempts()) make_room_for(*first);
  if (!has_free_unit()) return;
  first->unlink();
  leave_queue();
  forget_if_empty(requests_.begin());
  grant(*first);
  const Request* const next = first_request();
  if (next != nullptr && next->preempts()) review_soon();
}

Resource::Request* Resource::first_request() {
  if (requests_.empty() || requests_.begin()->second.empty()) return nullptr;
  return &static_cast<Request&>(requests_.begin()->second.front());
}

void Resource::make_room_for(const Request& request) {
  detail::Holding* victim = nullptr;
  for (detail::Holding& holding : holdings_) {
    if (holding.priority <= request.priority || holding.holder.state() == &request.process()) {
      continue;
    }
    if (victim == nullptr || std::tie(holding.priority, holding.requested) >=
                                 std::tie(victim->priority, victim->requested)) {
      victim = &holding;
    }
  }
  if (victim == nullptr) return;
  take_back(*victim);
  preempted_.add();
  if (!victim->holder.is_alive()) return;
  environment().disturb(*victim->holder.state(),
                        Interrupted("pre-empted at " + title("resource"), this, victim->granted));
}

void Resource::grant(Request& request) {
  auto holding = std::make_unique<detail::Holding>(*this, request.process(), request.priority,
                                                   request.since, environment().now);
  holdings_.push_back(*holding);
  in_use_.add(1);
  request.claim = Claim(std::move(holding));
  set_aside(request);
  request.granted();
}

void Resource::take_back(detail::Holding& holding) {
  holding.unlink();
  holding.resource = nullptr;
  in_use_.add(-1);
}

void Resource::forget_if_empty(Requests::iterator list) {
  if (requests_.size() > 1 && list->second.empty()) requests_.erase(list);
}

Resource::Utilisation::Utilisation(const Resource& measured)
    : Statistic(measured.part("utilisation")), resource(measured) {}

void Resource::Utilisation::report(Measures& measures) const {
  measures.push_back({name(), resource.utilisation()});
}

void Claim::release() noexcept {
  if (*this) {
    Resource& resource = *holding_->resource;
    resource.take_back(*holding_);
    resource.review_soon();
  }
  holding_.reset();
}

void Claim::assign_to(const ProcessHandle& holder) const {
  if (holding_) holding_->holder = holder;
}

}  // namespace orrery
