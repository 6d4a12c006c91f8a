#include <algorithm>

#include "switch/pool.hpp"
#include "switch/switching.hpp"

namespace orrery::net::emulation {
namespace {

/// The sender writes the route into a token, and each crossbar follows it. The payload flows on
/// right behind the token if the output is free, and otherwise waits in a buffer, first come first
/// served, holding no link.
class CutThroughSwitching final : public Switching {
 public:
  CutThroughSwitching(Agenda& agenda, Links& links, Terminals& ends)
      : agenda_(agenda),
        links_(links),
        ends_(ends),
        free_at_(links.fabric().topology.link_count()) {}

  void carry(Message& message) override {
    Token& token = tokens_.take();
    token.message = &message;
    links_.fabric().topology.route(message.source, message.destination, 0, token.route);
    token.next = 0;
    token.transfer = links_.fabric().transfer_time(message.size);
    token.tail = agenda_.now();
    cross_next_link(token);
  }

 private:
  struct Token {
    Message* message = nullptr;
    std::vector<Link> route;
    std::size_t next = 0;
    Time transfer{};
    Time tail{};  ///< When the last byte gets to where the token is.
    Event event;
  };

  void cross_next_link(Token& token) {
    const Link link = token.route[token.next];
    const Time start = std::max(agenda_.now(), free_at_[link]);
    free_at_[link] = std::max(start + stretched(token.transfer, links_.slowness(link)), token.tail);
    token.tail = free_at_[link] + links_.hop(link);

    if (token.next == 0) ends_.departs(*token.message, free_at_[link]);
    if (++token.next < token.route.size()) {
      agenda_.schedule(token.event, start + links_.hop(link),
                       [this, &token] { cross_next_link(token); });
      return;
    }
    links_.count(token.route, token.message->size);
    ends_.arrives(*token.message, token.tail);
    tokens_.give_back(token);
  }

  Agenda& agenda_;
  Links& links_;
  Terminals& ends_;
  Pool<Token> tokens_;
  std::vector<Time> free_at_;
};

}  // namespace

std::unique_ptr<Switching> make_cut_through_switching(Agenda& agenda, Links& links,
                                                      Terminals& ends) {
  return std::make_unique<CutThroughSwitching>(agenda, links, ends);
}

}  // namespace orrery::net::emulation
