#include <algorithm>
#include <cmath>
#include <utility>

#include "switch/pool.hpp"
#include "switch/switching.hpp"

namespace orrery::net::emulation {
namespace {

/// A worm stretches over its whole route, on a virtual channel of each link. A link takes flits
/// from its channels in turn and routers store next to nothing, so the worm moves at the pace of
/// its most crowded link. Flits are not simulated: the pace is worked out anew when the crowd
/// changes.
///
/// A worm waits for nothing but its destination's port, and the worm that has the port is moving.
/// So there is no deadlock, on the cycles of a ring or torus either.
class WormholeSwitching final : public Switching {
 public:
  WormholeSwitching(Agenda& agenda, Links& links, Terminals& ends)
      : agenda_(agenda),
        links_(links),
        ends_(ends),
        topology_(links.fabric().topology),
        crowds_(topology_.link_count()),
        receiving_ports_(topology_.node_count() * topology_.ports_per_node()) {}

  void carry(Message& message) override {
    Worm& worm = worms_.take();
    worm.message = &message;
    topology_.route(message.source, message.destination, 0, worm.route);
    Queue<Worm>& port = receiving_port(worm);
    port.push_back(worm);
    if (&port.front() == &worm) start(worm);
  }

 private:
  struct Worm : Queued {
    Message* message = nullptr;  ///< Null once it has left its links.
    std::vector<Link> route;
    double work = 0;     ///< The nanoseconds of transfer left at `paced`, on an empty link.
    double stretch = 0;  ///< How many times as long they take.
    Time paced{};
    bool needs_pacing = false;
    Event end;
  };

  struct Crowd {
    std::vector<Worm*> worms;
    double stretch = 0;
    bool has_changed = false;
  };

  /// The worm at the front is being received.
  Queue<Worm>& receiving_port(const Worm& worm) {
    const bool has_port_per_link = topology_.ports_per_node() > 1;
    return receiving_ports_[has_port_per_link ? worm.route.back() : worm.message->destination];
  }

  void start(Worm& worm) {
    worm.work = static_cast<double>(links_.fabric().transfer_time(worm.message->size).count());
    worm.stretch = 0;
    for (const Link link : worm.route) crowds_[link].worms.push_back(&worm);
    ask_for_pacing(worm);
    note_change(worm.route);
  }

  void finish(Worm& worm) {
    Queue<Worm>& port = receiving_port(worm);
    Message& message = *std::exchange(worm.message, nullptr);
    Time arrival = agenda_.now();
    for (const Link link : worm.route) arrival += links_.hop(link);
    links_.count(worm.route, message.size);
    ends_.departs(message, agenda_.now());
    ends_.arrives(message, arrival);

    finished_.push_back(&worm);
    note_change(worm.route);
    port.pop_front();
    if (!port.empty()) start(port.front());
  }

  /// In a collective, thousands of worms start and finish at one instant. All are settled together.
  void note_change(std::span<const Link> route) {
    for (const Link link : route) {
      if (!std::exchange(crowds_[link].has_changed, true)) changed_.push_back(link);
    }
    if (!settling_.is_due()) agenda_.schedule(settling_, agenda_.now(), [this] { settle(); });
  }

  void ask_for_pacing(Worm& worm) {
    if (!std::exchange(worm.needs_pacing, true)) to_pace_.push_back(&worm);
  }

  void settle() {
    for (const Link link : changed_) recount(link);
    for (Worm* worm : to_pace_) pace(*worm);
    for (Worm* worm : finished_) worms_.give_back(*worm);
    changed_.clear();
    to_pace_.clear();
    finished_.clear();
  }

  void recount(Link link) {
    Crowd& crowd = crowds_[link];
    std::erase_if(crowd.worms, [](const Worm* worm) { return worm->message == nullptr; });
    const double before = crowd.stretch;
    crowd.stretch = static_cast<double>(crowd.worms.size()) * links_.slowness(link);
    crowd.has_changed = false;
    for (Worm* worm : crowd.worms) {
      const bool is_or_was_its_limit = worm->stretch <= std::max(before, crowd.stretch);
      if (is_or_was_its_limit) ask_for_pacing(*worm);
    }
  }

  void pace(Worm& worm) {
    worm.needs_pacing = false;
    double stretch = 0;
    for (const Link link : worm.route) stretch = std::max(stretch, crowds_[link].stretch);
    if (stretch == worm.stretch) return;

    if (worm.stretch > 0) {
      const auto elapsed = static_cast<double>((agenda_.now() - worm.paced).count());
      worm.work = std::max(0.0, worm.work - elapsed / worm.stretch);
    }
    worm.stretch = stretch;
    worm.paced = agenda_.now();
    agenda_.schedule(worm.end, agenda_.now() + Time(std::llround(worm.work * stretch)),
                     [this, &worm] { finish(worm); });
  }

  Agenda& agenda_;
  Links& links_;
  Terminals& ends_;
  const graph::Topology& topology_;
  Pool<Worm> worms_;
  std::vector<Crowd> crowds_;
  std::vector<Queue<Worm>> receiving_ports_;

  Event settling_;
  std::vector<Link> changed_;
  std::vector<Worm*> to_pace_;
  std::vector<Worm*> finished_;
};

}  // namespace

std::unique_ptr<Switching> make_wormhole_switching(Agenda& agenda, Links& links, Terminals& ends) {
  return std::make_unique<WormholeSwitching>(agenda, links, ends);
}

}  // namespace orrery::net::emulation
