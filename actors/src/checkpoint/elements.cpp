// A node's share of an array or a timeline. Every record starts with the index of its element.

#include <fmt/core.h>

#include <map>

#include "checkpoint/events.hpp"
#include "checkpoint/part.hpp"
#include "timeline/timeline_node.hpp"

namespace orrery::detail::checkpoint {
namespace {

/// Null for a plain array.
Scheduler* scheduler_of(const ElementsPlan& plan) {
  if (plan.timeline_nodes == 0) return nullptr;
  void* const node = share_of(plan.timeline_nodes).element(this_node());
  Scheduler& scheduler = static_cast<TimelineNode*>(node)->scheduler();
  scheduler.residents().refresh();
  return &scheduler;
}

void for_element(const ElementsPlan& plan, std::uint32_t index, const std::invocable auto& step) {
  try {
    step();
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}[{}]: {}", plan.name, index, error.what()));
  }
}

/// Throws unless the element is here, and between handlers.
void* resting_element(Share& share, HostId array, std::uint32_t index) {
  void* const element = share.element(index);
  if (element == nullptr) throw std::runtime_error("it has ended, or its timeline has moved it");
  if (is_busy({array, index, this_node()})) {
    throw std::runtime_error("it is waiting in the middle of a handler");
  }
  return element;
}

/// Gives the records of one table to the elements whose home is on the node that it is sent to.
struct Adopt {
  using Kind = Call;

  ElementsPlan plan;
  std::vector<KnownArray> known;
  Table table{};
  std::string records;

  void apply_to(ArrayShare& actor) const {
    Scheduler* const scheduler = scheduler_of(plan);
    Consignment events;
    for (Decoder decoder(records, known); !decoder.done();) {
      decoder.begin_record();
      const auto index = Decoder(decoder).read<std::uint32_t>();
      for_element(plan, index, [&] {
        if (table == Table::events) {
          restore_event(decoder, plan.events, events);
        } else {
          restore_element(actor.share, scheduler, decoder);
        }
        decoder.end_record();
      });
    }
    if (scheduler != nullptr) scheduler->accept(events);
  }

  void restore_element(Share& share, Scheduler* scheduler, Decoder& decoder) const {
    const auto index = decoder.read<std::uint32_t>();
    if (table == Table::ended) {
      if (share.element(index) == nullptr) return;
      return RefAccess::make<AnyRef>(plan.array.address_of(index)).stop();
    }
    void* const element = resting_element(share, plan.array.id, index);
    if (scheduler != nullptr) {
      Ledger& ledger = scheduler->residents().ledger(index);
      decoder(ledger.scheduled, ledger.handled);
    }
    plan.codec.restore.get()(element, decoder);
  }
};

}  // namespace

void save_elements(const ElementsPlan& plan, ShareWriter& writer) {
  Share& share = share_of(plan.array.id);
  Scheduler* const scheduler = scheduler_of(plan);
  const auto add = [&](Table table, std::uint32_t index, const auto& write) {
    writer.add(plan.section, table,
               [&](Encoder& encoder) { for_element(plan, index, [&] { write(encoder); }); });
  };
  const auto add_element = [&](std::uint32_t index) {
    add(Table::elements, index, [&](Encoder& encoder) {
      encoder(index);
      if (scheduler != nullptr) {
        const Ledger& ledger = scheduler->residents().ledger(index);
        encoder(ledger.scheduled, ledger.handled);
      }
      plan.codec.save.get()(resting_element(share, plan.array.id, index), encoder);
    });
  };
  const auto has_ended = [&](std::size_t slot) {
    return share.at(slot) == nullptr && !share.is_away(slot);
  };

  if (scheduler != nullptr) {
    for (const std::uint32_t index : scheduler->residents().indices()) add_element(index);
    scheduler->show_pending([&](const Pending& event, Bytes box) {
      add(Table::events, event.target,
          [&](Encoder& encoder) { save_event(event, box, plan.events, encoder); });
    });
  } else {
    for (std::size_t slot = 0; slot < share.slots(); ++slot) {
      if (!has_ended(slot)) add_element(share.address_at(slot).index);
    }
  }
  for (std::size_t slot = 0; slot < share.slots(); ++slot) {
    if (!has_ended(slot)) continue;
    const std::uint32_t index = share.address_at(slot).index;
    add(Table::ended, index, [&](Encoder& encoder) { encoder(index); });
  }
}

Task<> restore_elements(const ElementsPlan& plan, const std::vector<KnownArray>& known, Table table,
                        std::string_view records) {
  const bool are_events = table == Table::events && plan.timeline_nodes != 0;
  if (table != Table::elements && table != Table::ended && !are_events) {
    throw std::runtime_error(plan.name + ": it has records of another kind of part");
  }
  std::map<int, std::string> by_home;
  for (Decoder decoder(records); !decoder.done();) {
    const std::string_view record = decoder.skip();
    Decoder fields(record);
    fields.begin_record();
    by_home[plan.array.address_of(fields.read<Index>()).node] += record;
  }
  std::vector<Task<>> adopted;
  adopted.reserve(by_home.size());
  for (auto& [home, own] : by_home) {
    const Adopt adopt{plan, known, table, std::move(own)};
    adopted.push_back(share_on(plan.array.id, home).ask(adopt));
  }
  return when_all(std::move(adopted));
}

}  // namespace orrery::detail::checkpoint
