#pragma once

#include <orrery/detail/request.hpp>

#include <list>
#include <map>
#include <string>
#include <vector>

#include "records.hpp"
#include "trace/script.hpp"
#include "trace/stamp.hpp"

namespace orrery::detail {

/// Gives one node its inputs in the recorded order, and checks that the recorded events follow.
class Replayer {
 public:
  Replayer(Node& node, Script& script);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  ~Replayer();

  bool is_in_charge() const { return script_.is_complete() || !is_done() || !held_.empty(); }

  /// Keeps a message until its turn.
  void hold(const Envelope& stamped);
  void expect_timer(const Origin& origin, const TimerKey& key) { timers_.emplace(origin, key); }
  /// Runs the next input, if it is there, and says whether it was.
  bool advance();

  /// The recorded reading, while there are any.
  net::Time read_clock(net::Time now);

  // These fail the job if the replay has diverged.
  void check(const graph::detail::EventRecord& event, const std::vector<std::string>& names);
  void at_silence(bool is_awaited);
  void at_end();

 private:
  struct Held {
    RecordQueue record;
    int source = 0;
  };

  bool is_done() const { return part_.next_input() == nullptr && part_.next_event() == nullptr; }
  void release(std::list<Held>::iterator message);
  Envelope envelope_of(const Held& message) const;

  Node& node_;
  Script& script_;
  Script::Part& part_;
  std::list<Held> held_;  ///< In the order of their arrival.
  std::map<Origin, std::list<Held>::iterator> held_by_origin_;
  std::map<Origin, TimerKey> timers_;
};

}  // namespace orrery::detail
