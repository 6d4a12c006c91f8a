// Checks the computation graph of a grammar's run against the reference rewriter.

#include <orrery/graph/rewriter.hpp>

#include <fmt/format.h>

#include <map>
#include <set>

namespace orrery::graph {
namespace {

using Event = Computation::Event;

// The ids of what one event made. Its ordinals count the new actors first, then the messages.
struct Products {
  ActorId first_actor = 0;
  std::int64_t actors = 0;
  MessageId first_message = 0;
  std::int64_t messages = 0;
};

class HistoryReader {
 public:
  HistoryReader(const Grammar& grammar, Rewriter& rewriter, const Computation& history)
      : grammar_(grammar), rewriter_(rewriter), history_(history), now_(rewriter.start()) {}

  void read(const Event& event) {
    if (event.cause == no_event) {
      require(products_.empty(), "only the start has no cause");
      actors_.emplace(event.actor, Configuration::start_actor);
      products_.push_back({0, now_.next_actor, 0, now_.next_message});
      return;
    }
    require(event.cause < products_.size(), "it comes before its cause");
    const Products cause = products_[event.cause];
    require(event.ordinal < cause.actors + cause.messages, "its cause made no such message");
    require(taken_.emplace(event.cause, event.ordinal).second, "its message was taken before");
    Products made{.first_actor = now_.next_actor, .first_message = now_.next_message};
    if (event.ordinal < cause.actors) {
      require(actors_.emplace(event.actor, cause.first_actor + event.ordinal).second,
              "its actor was created before");
      check_state(event);
    } else {
      rewrite(event, cause.first_message + event.ordinal - cause.actors);
    }
    made.actors = now_.next_actor - made.first_actor;
    made.messages = now_.next_message - made.first_message;
    products_.push_back(made);
  }

  Derivation derivation;

 private:
  static void require(bool condition, const char* otherwise) {
    if (!condition) throw std::invalid_argument(otherwise);
  }

  void check_state(const Event& event) const {
    const Label& state = now_.actors[now_.find_actor(actors_.at(event.actor))].state;
    require(grammar_.name(state) == history_.names.at(event.actor_type),
            "its actor is in another state");
  }

  void rewrite(const Event& event, MessageId id) {
    const Configuration::Message& message = now_.messages[now_.find_message(id)];
    require(actors_.contains(event.actor), "its actor has not been created");
    require(message.destination == actors_[event.actor], "its message was for another actor");
    require(grammar_.name(message.label) == history_.names.at(event.message_type),
            "its cause sent another kind of message");
    rewriter_.rewrite(now_, id);
    check_state(event);
    derivation.push_back(id);
  }

  const Grammar& grammar_;
  Rewriter& rewriter_;
  const Computation& history_;
  Configuration now_;
  std::vector<Products> products_;
  std::map<std::uint32_t, ActorId> actors_;
  std::set<std::pair<EventId, std::uint32_t>> taken_;
};

}  // namespace

Derivation Rewriter::derivation_of(const Computation& history) {
  HistoryReader reader(grammar_, *this, history);
  for (EventId event = 0; event < history.events.size(); ++event) {
    try {
      reader.read(history.events[event]);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("event {} is not a step of the grammar: {}", event, error.what()));
    }
  }
  return std::move(reader.derivation);
}

}  // namespace orrery::graph
