#include <orrery/detail/particles/population.hpp>

#include <numeric>
#include <stdexcept>

namespace orrery::detail::particles {

Party Population::copy(Rows rows) const {
  if (rows.empty()) return {};
  return {chosen(ids, rows), chosen(marks, rows), encode_agents(rows)};
}

void Population::check_room(std::size_t more) const {
  if (ids.size() + more >= INT32_MAX) {
    throw std::length_error("a tile holds at most 2^31 agents of a kind: ask for more tiles");
  }
}

void Population::add_blanks(std::uint64_t first_id, std::size_t count) {
  check_room(count);
  anchors.reset();
  std::vector<std::uint64_t> more(count);
  std::iota(more.begin(), more.end(), first_id);
  append_rows(ids, std::move(more));
  marks.resize(ids.size());
}

void Population::add(Party party) {
  if (party.ids.empty()) return;
  check_room(party.ids.size());
  append_rows(ids, std::move(party.ids));
  append_rows(marks, std::move(party.marks));
  append_agents(party.agents);
}

void Population::erase(Rows ascending) {
  erase_rows(ids, ascending);
  erase_rows(marks, ascending);
  erase_agents(ascending);
}

void Population::truncate(Row rows) {
  ids.resize(rows);
  marks.resize(rows);
  truncate_agents(rows);
}

void Population::reorder(Rows order) {
  reorder_rows(ids, order);
  reorder_rows(marks, order);
  reorder_agents(order);
}

std::vector<Row> Population::marked(Mark mark) const {
  std::uint8_t any = 0;
  for (const std::uint8_t all : marks) any |= all;
  if ((any & mark) == 0) return {};
  std::vector<Row> rows(marks.size());
  Row* end = rows.data();
  for (Row row = 0; const std::uint8_t all : marks) {
    *end = row++;
    end += (all & mark) != 0 ? 1 : 0;
  }
  rows.resize(end - rows.data());
  return rows;
}

void Population::end_phase() {
  const std::vector<Row> dead = marked(is_dead);
  if (!dead.empty() || !newborn_ids.empty()) {
    anchors.reset();
    erase(dead);
    append_rows(ids, std::move(newborn_ids));
    append_newborn();
    marks.resize(ids.size());
  }
  for (std::uint8_t& mark : marks) mark &= claims_cell;
}

void Population::check_restored(std::size_t agents) {
  if (agents != ids.size() || (anchors && anchors->size() != agents)) {
    throw std::runtime_error("the columns of a tile's agents differ in length");
  }
  marks.assign(agents, 0);
  newborn_ids.clear();
}

}  // namespace orrery::detail::particles
