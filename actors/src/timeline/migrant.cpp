#include "timeline/migrant.hpp"

#include <orrery/detail/location.hpp>
#include <orrery/node.hpp>

#include <fmt/core.h>

namespace orrery::detail {

namespace {

/// An element that is half way cannot be put back, so an exception from its code fails the job.
void while_moving(std::uint32_t index, const std::invocable auto& step) {
  try {
    step();
  } catch (...) {
    current_endpoint().fail(fmt::format("element {} could not migrate, on node {}: {}", index,
                                        this_node(), caught_error().text()));
  }
}

Blob state_of(const void* element, const ElementCodec& codec) {
  Writer measure(nullptr, copy_buffers);
  codec.save.get()(element, measure);
  Blob state(measure.size());
  Writer writer(reinterpret_cast<std::byte*>(state.data()), copy_buffers);
  codec.save.get()(element, writer);
  return state;
}

}  // namespace

std::vector<Migrant> pack(Scheduler& scheduler, std::span<const std::uint32_t> indices,
                          const ElementCodec& codec) {
  Residents& residents = scheduler.residents();
  std::vector<Consignment> events = scheduler.withdraw(indices);
  std::vector<Migrant> migrants(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::uint32_t index = indices[i];
    Migrant& migrant = migrants[i];
    migrant.index = index;
    migrant.ledger = std::exchange(residents.ledger(index), {});
    migrant.events = std::move(events[i]);
    while_moving(index, [&] { migrant.state = state_of(residents.object(index), codec); });
    assign(migrant.keyed_values, check_out(residents.address_of(index)));
    residents.share().destroy_element(index);
    residents.drop(index);
  }
  return migrants;
}

void unpack(Scheduler& scheduler, const Migrant& migrant, const ElementCodec& codec) {
  Residents& residents = scheduler.residents();
  while_moving(migrant.index, [&] {
    Reader reader(bytes_of(migrant.state));
    codec.restore.get()(residents.share().admit(migrant.index), reader);
  });
  residents.ledger(migrant.index) = migrant.ledger;
  scheduler.accept(migrant.events);
  check_in(residents.address_of(migrant.index), residents.home_of(migrant.index),
           bytes_of(migrant.keyed_values));
}

}  // namespace orrery::detail
