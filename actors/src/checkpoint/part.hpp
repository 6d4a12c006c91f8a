#pragma once

#include <orrery/detail/checkpoint/parts.hpp>

#include "checkpoint/share_file.hpp"

namespace orrery::detail::checkpoint {

/// What a node has to know to save or restore its share of an array, or of a timeline.
struct ElementsPlan {
  std::uint32_t section = 0;
  std::string name;
  ArrayHandle array;
  Codec codec;
  HostId timeline_nodes = 0;  ///< 0 for a plain array.
  std::vector<EventCodec> events;
};

/// The same for a lattice.
struct CellsPlan {
  std::uint32_t section = 0;
  lattice::Handle lattice;
};

/// The parts of a checkpoint that are spread over the nodes.
struct Plan {
  std::vector<KnownArray> known;
  std::vector<ElementsPlan> elements;
  std::vector<CellsPlan> cells;
};

/// One part of a checkpoint, as the caller's node sees it.
class Part {
 public:
  virtual ~Part() = default;

  virtual std::string_view kind() const = 0;
  /// Adds what the nodes have to do for this part. `name` outlives the task.
  virtual Task<> enlist(Plan& /*plan*/, std::uint32_t /*section*/, std::string_view /*name*/) {
    return {};
  }

  /// Writes one value: the section's description.
  virtual Task<> describe(Encoder& encoder) = 0;

  // These are given that value. Each is called for all parts before the next is for any.

  /// Throws unless the saved part fits this one. It changes nothing.
  virtual void check(Decoder /*description*/) const {}
  virtual Task<> make_room(Decoder /*description*/) { return {}; }
  virtual Task<> restore(Decoder /*description*/) { return {}; }
};

// What each node does. A chunk's records are sent on to whichever nodes now own them.

void save_elements(const ElementsPlan& plan, ShareWriter& writer);
Task<> restore_elements(const ElementsPlan& plan, const std::vector<KnownArray>& known, Table table,
                        std::string_view records);

Task<> save_cells(const CellsPlan& plan, ShareWriter& writer);
Task<> restore_cells(const CellsPlan& plan, Table table, std::string_view records);

}  // namespace orrery::detail::checkpoint
