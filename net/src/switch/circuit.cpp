#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "switch/pool.hpp"
#include "switch/switching.hpp"

namespace orrery::net::emulation {
namespace {

/// A message's head claims the links of its route one after another, and nothing is buffered. A
/// crossbar is the case of one element at which senders camp: a blocked message then holds up its
/// sender's queue, which is where the limit on a crossbar's throughput comes from.
///
/// Campers cannot deadlock, because every route claims its links in the order of the stages.
class CircuitSwitching final : public Switching {
 public:
  CircuitSwitching(Agenda& agenda, Links& links, Terminals& ends)
      : agenda_(agenda),
        links_(links),
        ends_(ends),
        topology_(links.fabric().topology),
        camps_(topology_.shape() == graph::Shape::crossbar ||
               links.fabric().when_blocked == graph::WhenBlocked::camp),
        outputs_(topology_.link_count()) {}

  void carry(Message& message) override {
    Circuit& circuit = circuits_.take();
    circuit.message = &message;
    circuit.first_tried = agenda_.now();
    circuit.tries = 0;
    try_next_path(circuit);
  }

 private:
  struct Circuit {
    Message* message = nullptr;
    std::vector<Link> route;
    std::size_t claimed = 0;
    Time first_tried{};
    int tries = 0;
    Event event;
  };

  struct Output {
    bool is_claimed = false;
    int campers = 0;
    Link last_input = 0;
  };

  void try_next_path(Circuit& circuit) {
    const int path = circuit.tries++ % topology_.path_count();
    topology_.route(circuit.message->source, circuit.message->destination, path, circuit.route);
    circuit.claimed = 0;
    request_next_link(circuit);
  }

  void request_next_link(Circuit& circuit) {
    const Link link = circuit.route[circuit.claimed];
    if (!outputs_[link].is_claimed) {
      claim_next_link(circuit);
    } else if (camps_) {
      // The first link is the sender's own, so a blocked circuit has come in by some input.
      campers_.emplace(std::pair(link, circuit.route[circuit.claimed - 1]), &circuit);
      ++outputs_[link].campers;
    } else {
      reject(circuit);
    }
  }

  void claim_next_link(Circuit& circuit) {
    const Link link = circuit.route[circuit.claimed];
    outputs_[link].is_claimed = true;
    if (circuit.claimed > 0) outputs_[link].last_input = circuit.route[circuit.claimed - 1];
    if (++circuit.claimed < circuit.route.size()) {
      agenda_.schedule(circuit.event, agenda_.now() + links_.hop(link),
                       [this, &circuit] { request_next_link(circuit); });
      return;
    }
    double slowness = 1;
    for (const Link held : circuit.route) slowness = std::max(slowness, links_.slowness(held));
    const Time transfer = stretched(links_.fabric().transfer_time(circuit.message->size), slowness);
    agenda_.schedule(circuit.event, agenda_.now() + transfer, [this, &circuit] { close(circuit); });
  }

  /// The rejection travels back to the sender, who then pauses for a random part of an eighth of
  /// the time that it has lost so far. So a long wait takes few tries, and rivals fall out of step.
  void reject(Circuit& circuit) {
    if (circuit.tries == 1) links_.count_rejected_message();
    Time pause(1 + random_() % ((agenda_.now() - circuit.first_tried).count() / 8 + 1));
    for (const Link link : std::span(circuit.route).first(circuit.claimed)) {
      pause += links_.hop(link);
      release(link);
    }
    agenda_.schedule(circuit.event, agenda_.now() + pause,
                     [this, &circuit] { try_next_path(circuit); });
  }

  void close(Circuit& circuit) {
    Message& message = *circuit.message;
    links_.count(circuit.route, message.size);
    for (const Link link : circuit.route) release(link);
    ends_.departs(message, agenda_.now());
    ends_.arrives(message, agenda_.now() + links_.hop(circuit.route.back()));
    circuits_.give_back(circuit);
  }

  /// Serves the inputs that camp on the link in rotation.
  void release(Link link) {
    Output& output = outputs_[link];
    output.is_claimed = false;
    if (output.campers == 0) return;
    auto next = campers_.upper_bound({link, output.last_input});
    if (next == campers_.end() || next->first.first != link) next = campers_.lower_bound({link, 0});
    --output.campers;
    claim_next_link(*campers_.extract(next).mapped());
  }

  Agenda& agenda_;
  Links& links_;
  Terminals& ends_;
  const graph::Topology& topology_;
  bool camps_;
  Pool<Circuit> circuits_;
  std::vector<Output> outputs_;
  std::map<std::pair<Link, Link>, Circuit*> campers_;  ///< By output, then input.
  std::mt19937_64 random_;
};

}  // namespace

std::unique_ptr<Switching> make_circuit_switching(Agenda& agenda, Links& links, Terminals& ends) {
  return std::make_unique<CircuitSwitching>(agenda, links, ends);
}

}  // namespace orrery::net::emulation
