#include "timeline/timeline_node.hpp"

#include <orrery/actor.hpp>
#include <orrery/detail/location.hpp>
#include <orrery/keyed.hpp>

#include "timeline/balancer.hpp"
#include "timeline/migrant.hpp"

namespace orrery::detail {

namespace {

/// A question that any element answers, when it has dealt with what came before.
struct Turn {};

const HandlerId turn_handler = register_handler(
    {.run = [](void* /*element*/,
               const Envelope& envelope) { answer(decode<Request>(envelope.payload), Nothing{}); },
     .message = &typeid(Turn),
     .asks = true});

Task<> wait_for_turn(Address element) {
  try {
    co_await request_now<void>(element, turn_handler, Turn{});
  } catch (const ActorError&) {  // NOLINT(bugprone-empty-catch): its end is as good as its answer.
  }
}

/// So many events for one node do not wait for the end of the window.
constexpr std::size_t early_consignment = 512;

Key key_of_events_from(int node) { return {.source = static_cast<std::uint64_t>(node)}; }

std::uint32_t index_of(const Migration& move) { return static_cast<std::uint32_t>(move.index); }

}  // namespace

void TimelineNode::on(const Introduce& introduce) {
  group_ = introduce.group;
  monitor(self<TimelineNode>(), share_on(array_, this_node()));
}

void TimelineNode::on(const Down& /*array*/) const {
  // The group's handle is copied into the coroutine, which outlives this member.
  detach([](Group<TimelineNode> group) -> Task<> { co_await group.destroy(); }(group_));
}

void TimelineNode::on(const Distribute& distribute) {
  scheduler_.residents().refresh();
  scheduler_.distribute(distribute.events);
}

void TimelineNode::post_events(std::size_t least) {
  scheduler_.departures().hand_over(least, [this](int node, const Consignment& consignment) {
    post(this_array<TimelineNode>()[node], key_of_events_from(this_node()), consignment);
    ++notices_out_[node].consignments;
  });
}

Task<double> TimelineNode::synchronise(Member me, bool failed) {
  if (Causes* const causes = scheduler_.causes()) co_await causes->exchange(me);
  const double earliest = failed ? -never : scheduler_.earliest();
  notices_out_.resize(me.size());
  notices_in_.resize(me.size());
  post_events(1);
  for (Notice& notice : notices_out_) notice.earliest = earliest;
  Task<> exchange = me.complete_exchange(notices_out_, notices_in_);
  scheduler_.file();
  co_await exchange;
  std::ranges::fill(notices_out_, Notice{});
  scheduler_.departures().forget_earliest();

  double start = never;
  for (int node = 0; node < me.size(); ++node) {
    start = std::min(start, notices_in_[node].earliest);
    for (std::uint64_t left = notices_in_[node].consignments; left > 0; --left) {
      const Consignment consignment = co_await receive<Consignment>(key_of_events_from(node));
      scheduler_.residents().refresh();
      scheduler_.accept(consignment);
    }
  }
  scheduler_.residents().refresh();
  co_return start;
}

Task<TimelineNode::Outcome> TimelineNode::advance(std::optional<Member> me, double until) {
  scheduler_.residents().refresh();
  Outcome outcome;
  double start = 0;
  for (;;) {
    if (me) {
      start = co_await synchronise(*me, outcome.failure.has_value());
    } else {
      start = outcome.failure ? -never : scheduler_.earliest();
    }
    if (start == -never || start >= until) break;
    scheduler_.open_window(start, until);
    try {
      while (!scheduler_.work()) {
        post_events(early_consignment);
        const std::optional<Address> busy = scheduler_.busy_element();
        Task<> pause = busy ? wait_for_turn(*busy) : sleep_for({});
        co_await pause;
        scheduler_.residents().refresh();
      }
    } catch (const ActorError& error) {
      outcome.failure = {error.node(), error.actor(), error.text()};
    }
  }
  outcome.report = scheduler_.take_report();
  outcome.report.next = start;
  outcome.latest = scheduler_.latest();
  co_return outcome;
}

Task<std::vector<Migration>> TimelineNode::migrate(Member me, std::vector<Migration> moves,
                                                   ElementCodec codec) {
  Residents& residents = scheduler_.residents();
  residents.refresh();
  residents.share().allow_migration();
  std::erase_if(
      moves, [&](const Migration& move) { return residents.node_of(index_of(move)) == move.node; });

  // The homes stop passing messages on, and those on their way arrive.
  for (const Migration& move : moves) hold_messages(residents.address_of(index_of(move)));
  co_await flush_to_shares(array_);
  co_await me.barrier();
  residents.refresh();

  std::vector<Migration> leaving;
  std::vector<Migration> busy;
  for (const Migration& move : moves) {
    const std::uint32_t index = index_of(move);
    if (residents.node_of(index) != this_node() || residents.object(index) == nullptr) continue;
    (is_busy(residents.address_of(index)) ? busy : leaving).push_back(move);
  }
  co_await exchange_elements(me, leaving, codec);

  const std::vector<std::vector<Migration>> made = co_await me.all_gather(leaving);
  for (const std::vector<Migration>& from_one_node : made) {
    for (const Migration& move : from_one_node) residents.record_move(index_of(move), move.node);
  }
  for (const Migration& move : moves) {
    redirect(residents.address_of(index_of(move)), residents.node_of(index_of(move)));
  }
  // Not sooner: a busy element may be waiting for one whose messages were held.
  for (const Migration& move : busy) co_await wait_for_turn(residents.address_of(index_of(move)));
  co_return busy;
}

Task<> TimelineNode::exchange_elements(Member me, std::vector<Migration> moves,
                                       ElementCodec codec) {
  std::vector<std::uint32_t> indices(moves.size());
  std::ranges::transform(moves, indices.begin(), index_of);
  std::map<int, std::vector<Migrant>> outgoing;
  auto move = moves.begin();
  for (Migrant& migrant : pack(scheduler_, indices, codec)) {
    outgoing[move++->node].push_back(std::move(migrant));
  }
  // What these elements have sent from here must arrive before what they send from elsewhere.
  if (!moves.empty()) co_await flush_to_shares(array_);

  Task<std::map<int, std::vector<Migrant>>> exchange = me.sparse_exchange(std::move(outgoing));
  const std::map<int, std::vector<Migrant>> incoming = co_await exchange;
  scheduler_.residents().refresh();
  for (const auto& from : incoming) {
    for (const Migrant& migrant : from.second) unpack(scheduler_, migrant, codec);
  }
}

Task<std::vector<Migration>> TimelineNode::propose_moves(Member me) {
  Residents& residents = scheduler_.residents();
  residents.refresh();
  std::vector<ElementLoad> elements;
  double total = 0;
  for (const std::uint32_t index : residents.indices()) {
    const double load = std::exchange(residents.ledger(index).load, 0);
    if (load > 0) elements.push_back({index, load});
    total += load;
  }
  const std::vector<double> node_loads = co_await me.all_gather(total);
  co_return shed_load(me.rank(), node_loads, std::move(elements));
}

}  // namespace orrery::detail
