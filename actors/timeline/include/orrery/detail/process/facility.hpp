#pragma once

// What resources, stores, levels and conditions have in common.

#include <orrery/process/coroutine.hpp>
#include <orrery/process/statistics.hpp>

namespace orrery::detail {

class Facility;

/// A wait at a facility. If that is destroyed first, this waits for ever.
class Visit : public Wait, public ListHook {
 public:
  std::string awaited() const final;

  Facility* facility;  ///< Null once it has been destroyed.
  double since = 0;

 protected:
  explicit Visit(Facility& visited) : facility(&visited) {}

  void withdraw() noexcept override;

 private:
  void begin() final;

  // These are called only while the facility lives.
  virtual void arrive() = 0;
  virtual void leave() noexcept = 0;
  virtual std::string wanted() const = 0;
};

struct Visits : List<Visit> {
  Visits() = default;
  Visits(const Visits&) = delete;
  Visits& operator=(const Visits&) = delete;
  ~Visits() {
    for (Visit& visit : *this) visit.facility = nullptr;
  }
};

class Facility : private Step {
 public:
  const std::string& name() const { return name_; }
  /// How many wait for it: of a store or a level, to get something.
  const TimeWeighted& queue() const { return queue_; }
  /// How long those have waited whose wait has been met.
  const Tally& waits() const { return waits_; }

 protected:
  explicit Facility(std::string name);
  ~Facility();

  Environment& environment() const { return environment_; }
  /// Its name, or else "a " and its `kind`.
  std::string title(const char* kind) const;
  /// The name of one of its statistics.
  std::string part(const char* suffix) const;

  void join_queue() { queue_.add(1); }
  void leave_queue() { queue_.add(-1); }
  void count_wait(double time) { waits_.add(time); }
  /// Takes a visit out of its list and the queue, as its wait has been met.
  void admit(Visit& visit);
  /// Only takes it out of its list.
  void set_aside(Visit& visit);
  /// Has `review` called, after what is due already.
  void review_soon();

 private:
  friend Environment;
  friend Visit;

  void take() final;
  /// Serves whom it can.
  virtual void review() {}

  Environment& environment_;
  std::string name_;
  TimeWeighted queue_;
  Tally waits_;
  Visits served_;
  std::size_t reviews_due_ = 0;
};

}  // namespace orrery::detail
