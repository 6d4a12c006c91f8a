#pragma once

#include <orrery/detail/request.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace orrery::detail {

/// The questions that a node's actors have asked and that still want an answer.
struct Requests {
  boost::unordered_flat_map<Request, AnswerWaiter*> open;
  std::uint64_t serial = 0;
};

/// The request at the front of a message that asks, or none.
Request request_in(const Envelope& envelope);

/// Gives an answer to a task of this node. False if that has given up.
bool deliver_answer(Node& node, Request request, Bytes answer);

void refuse(Request request, const ActorError& error);

}  // namespace orrery::detail
