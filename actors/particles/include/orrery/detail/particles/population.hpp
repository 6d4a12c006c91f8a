#pragma once

// The agents of one kind in one tile, as columns. Only `PopulationOf` knows their type.

#include <orrery/detail/checkpoint/archive.hpp>
#include <orrery/detail/domain/packed_kernel.hpp>
#include <orrery/particles/space.hpp>

#include <memory>
#include <ranges>
#include <span>
#include <typeinfo>
#include <vector>

namespace orrery {

/// A struct that could be a message, and whose member `at` says where it is.
template <class T>
concept AgentKind = std::semiregular<T> && Place<decltype(T::at)> && Serializable<T>;

namespace detail::particles {

/// An agent's place in its columns.
using Row = std::uint32_t;
using Rows = std::span<const Row>;
inline constexpr Row no_row = UINT32_MAX;

/// What has happened to an agent in the present phase.
enum Mark : std::uint8_t { has_acted = 1, is_dead = 2, claims_cell = 4 };

/// The member `at` of each agent.
class Places {
 public:
  Places() = default;
  template <Place At>
  Places(At* first, std::size_t stride)
      : first_(reinterpret_cast<std::byte*>(first)),
        stride_(stride),
        are_cells_(std::same_as<At, Point>) {}

  template <Place At>
  At& as(std::size_t row) const {
    return *reinterpret_cast<At*>(first_ + (row * stride_));
  }
  Position operator[](std::size_t row) const {
    return are_cells_ ? position_of(as<Point>(row)) : as<Position>(row);
  }

 private:
  std::byte* first_ = nullptr;
  std::size_t stride_ = 0;
  bool are_cells_ = false;
};

/// Some agents of one kind, on their way.
struct Party {
  std::vector<std::uint64_t> ids;
  std::vector<std::uint8_t> marks;
  Packed agents;  ///< An encoded vector.
};

template <class T>
std::vector<T> chosen(const std::vector<T>& column, Rows rows) {
  std::vector<T> values(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) values[i] = column[rows[i]];
  return values;
}

/// It keeps its memory unless much is spare. To replace that each time would leave holes.
template <class T>
void reorder_rows(std::vector<T>& column, Rows order) {
  if (column.capacity() > column.size() + (column.size() / 16)) {
    column = chosen(column, order);
  } else {
    std::ranges::move(chosen(column, order), column.begin());
  }
}

/// Fills the gaps from the end.
template <class T>
void erase_rows(std::vector<T>& column, Rows ascending) {
  for (const Row row : ascending | std::views::reverse) {
    if (row + 1 != column.size()) column[row] = std::move(column.back());
    column.pop_back();
  }
}

/// Moves `more` to the end, with little to spare where a vector would take as much again.
template <class T>
void append_rows(std::vector<T>& column, std::vector<T>&& more) {
  const std::size_t size = column.size() + more.size();
  if (size > column.capacity()) column.reserve(size + (size / 32));
  column.insert(column.end(), std::make_move_iterator(more.begin()),
                std::make_move_iterator(more.end()));
  more.clear();
}

/// Its address stands for the type.
template <class T>
inline char tag_of = 0;

class Population {
 public:
  Population(const void* tag, const std::type_info& type) : tag_(tag), type_(type) {}
  Population(const Population&) = delete;
  Population& operator=(const Population&) = delete;
  virtual ~Population() = default;

  const void* tag() const { return tag_; }
  const std::type_info& type() const { return type_; }
  Row size() const { return static_cast<Row>(ids.size()); }
  /// Valid until the size changes.
  virtual Places places() = 0;

  Party copy(Rows rows) const;
  void erase(Rows ascending);
  void add(Party party);
  /// Adds the ids and marks of agents that are about to be made.
  void add_blanks(std::uint64_t first_id, std::size_t count);
  /// Drops the agents from this row on.
  void truncate(Row rows);
  void reorder(Rows order);
  /// The rows of those that have a mark.
  std::vector<Row> marked(Mark mark) const;
  /// Drops the dead, adds the newborn, and leaves no marks but claims.
  void end_phase();

  virtual void transfer(Writer& archive) = 0;
  virtual void transfer(Reader& archive) = 0;
  virtual void transfer(checkpoint::Encoder& archive) = 0;
  virtual void transfer(checkpoint::Decoder& archive) = 0;

  std::vector<std::uint64_t> ids;
  std::vector<std::uint8_t> marks;
  std::vector<std::uint64_t> newborn_ids;
  /// Where the agents were when their pairs were listed, in units of `Plan::quantum` from the
  /// tile's corner. Gone once they are other agents.
  std::optional<std::vector<Point>> anchors;

 protected:
  /// After `transfer` has read `agents` of them.
  void check_restored(std::size_t agents);

 private:
  void check_room(std::size_t more) const;

  virtual Packed encode_agents(Rows rows) const = 0;
  virtual void append_agents(Bytes encoded) = 0;
  virtual void append_newborn() = 0;
  virtual void erase_agents(Rows ascending) = 0;
  virtual void truncate_agents(Row rows) = 0;
  virtual void reorder_agents(Rows order) = 0;

  const void* tag_;
  const std::type_info& type_;
};

using Populations = std::span<const std::unique_ptr<Population>>;

template <AgentKind T>
class PopulationOf final : public Population {
 public:
  PopulationOf() : Population(&tag_of<T>, typeid(T)) {}

  static std::unique_ptr<Population> make() { return std::make_unique<PopulationOf>(); }

  Places places() override { return agents.empty() ? Places() : Places(&agents[0].at, sizeof(T)); }

  void transfer(Writer& archive) override { transfer_with(archive); }
  void transfer(Reader& archive) override { transfer_with(archive); }
  void transfer(checkpoint::Encoder& archive) override { transfer_with(archive); }
  void transfer(checkpoint::Decoder& archive) override { transfer_with(archive); }

  std::vector<T> agents;
  std::vector<T> newborn;

 private:
  template <class Archive>
  void transfer_with(Archive& archive) {
    archive(ids, agents, anchors);
    if constexpr (Archive::is_loading::value) {
      newborn.clear();
      check_restored(agents.size());
    }
  }

  Packed encode_agents(Rows rows) const override { return encoded(chosen(agents, rows)); }
  void append_agents(Bytes bytes) override { append_rows(agents, decode<std::vector<T>>(bytes)); }
  void append_newborn() override { append_rows(agents, std::move(newborn)); }
  void erase_agents(Rows ascending) override { erase_rows(agents, ascending); }
  void truncate_agents(Row rows) override { agents.resize(rows); }
  void reorder_agents(Rows order) override { reorder_rows(agents, order); }
};

template <AgentKind T>
std::vector<T>& agents_of(Population& population) {
  return static_cast<PopulationOf<T>&>(population).agents;
}

}  // namespace detail::particles
}  // namespace orrery
