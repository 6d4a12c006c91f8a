// A lattice in a checkpoint. A record is a box, and its cells without padding.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "face_part.hpp"
#include "numbers.hpp"
#include "tile.hpp"

namespace orrery::detail::lattice {
namespace {

using checkpoint::Decoder;
using checkpoint::Encoder;
using checkpoint::Table;

static_assert(std::endian::native == std::endian::little, "cells are saved as they are packed");

constexpr Table cells_table{3};
constexpr Table terrain_table{4};

struct Shape {
  std::vector<int> extent;
  std::string cell;
  std::string terrain;
  std::uint64_t generation = 0;
};

/// Such as "f8 f8 u1".
std::string fields_of(const Format& format) {
  std::string text;
  for (const Field& field : format.fields) {
    text += fmt::format("{}{}{}", text.empty() ? "" : " ", field.kind, field.size);
  }
  return text;
}

/// Such as "fixed(0, 1.5)".
std::string boundary_of(const Blueprint& plan, int face) {
  if (plan.faces[face] == BoundaryKind::periodic) return "periodic";
  if (plan.faces[face] == BoundaryKind::reflecting) return "reflecting";
  if (plan.faces[face] == BoundaryKind::prescribed) return "prescribed";
  std::vector<std::string> values;
  const std::byte* next = plan.face_values[face].data();
  for (const Field& field : plan.cell.fields) {
    values.push_back(
        io::with_type(type_of(field), [&]<class T>(T) { return fmt::to_string(unpack<T>(next)); }));
    next += field.size;
  }
  return fmt::format("fixed({})", fmt::join(values, ", "));
}

struct Cells {
  std::uint32_t section = 0;
  Handle lattice;

  Task<> save(checkpoint::RecordWriter& writer) const {
    const std::vector<std::uint32_t> own = shard_of(lattice.domain.tiles().handle().id).residents();
    for (const Layer layer : {Layer::cells, Layer::terrain}) {
      if (lattice.size_of(layer) == 0) continue;
      for (const std::uint32_t tile : own) co_await save_tile(tile, layer, writer);
    }
  }

  Task<> save_tile(Index tile, Layer layer, checkpoint::RecordWriter& writer) const {
    const std::vector<Box> parts = bands(lattice.domain.tiling().box_of(tile),
                                         lattice.size_of(layer), checkpoint::chunk_bytes);
    for (const Box& band : parts) {
      const Packed cells = co_await read(lattice, layer, band);
      writer.add(
          section, layer == Layer::cells ? cells_table : terrain_table, [&](Encoder& encoder) {
            encoder(band.begin.x, band.begin.y, band.begin.z, band.end.x, band.end.y, band.end.z);
            encoder.put_bytes({reinterpret_cast<const char*>(cells.data()), cells.size()});
          });
    }
  }

  Task<> restore(const checkpoint::Records& records) const {
    const Table table = records.table;
    const Layer layer = table == cells_table ? Layer::cells : Layer::terrain;
    if ((table != cells_table && table != terrain_table) || lattice.size_of(layer) == 0) {
      throw std::runtime_error("a lattice has records of another kind of part");
    }
    for (Decoder decoder(records.bytes); !decoder.done();) {
      Box band;
      decoder.begin_record();
      decoder(band.begin.x, band.begin.y, band.begin.z, band.end.x, band.end.y, band.end.z);
      const Bytes bytes = std::as_bytes(std::span<const char>(decoder.get_bytes()));
      decoder.end_record();
      if (band.empty() || (band & lattice.whole()) != band) {
        throw std::runtime_error("a lattice has cells beyond its extent");
      }
      Packed cells(bytes.begin(), bytes.end());
      co_await write(lattice, layer, band, std::move(cells));
    }
  }
};

class LatticePart final : public checkpoint::Part {
 public:
  LatticePart(const Handle& lattice, const Blueprint& plan)
      : lattice_(lattice), own_{.cell = fields_of(plan.cell), .terrain = fields_of(plan.terrain)} {
    for (int axis = 0; axis < lattice.extent.dimensions(); ++axis) {
      own_.extent.push_back(lattice.extent.size()[axis]);
    }
  }

  std::string_view kind() const override { return "lattice"; }

  Task<> enlist(checkpoint::Plan& plan, std::uint32_t section, std::string_view /*name*/) override {
    plan.work.push_back(checkpoint::NodeWork::of(section, Cells{section, lattice_}));
    return {};
  }

  Task<> describe(Encoder& encoder) override {
    const TileStatus status = co_await status_of(lattice_);
    if (status.broken) {
      throw std::runtime_error(
          "a step failed part of the way, and left its tiles at different steps");
    }
    own_.generation = status.counts.generation;
    encoder(own_);
  }

  void check(Decoder description) const override {
    const auto saved = description.read<Shape>();
    if (saved.extent != own_.extent) {
      throw std::runtime_error(fmt::format("it was saved with {} cells, not {}",
                                           fmt::join(saved.extent, "x"), lattice_.extent.text()));
    }
    const auto compare = [](const char* layer, const std::string& was, const std::string& is) {
      if (was == is) return;
      throw std::runtime_error(
          fmt::format("it was saved with {} of the fields ({}), not ({})", layer, was, is));
    };
    compare("cells", saved.cell, own_.cell);
    compare("terrain", saved.terrain, own_.terrain);
  }

  Task<> restore(Decoder description) override {
    return lattice_.domain.tiles().for_each(&Tile::set_generation,
                                            description.read<Shape>().generation);
  }

 private:
  Handle lattice_;
  Shape own_;
};

}  // namespace

void add_to(Checkpoint& checkpoint, const std::string& name, const Handle& lattice) {
  const Blueprint& plan = blueprint_of(lattice);
  checkpoint.add_part(name, std::make_shared<LatticePart>(lattice, plan));

  const auto require = [&](std::string_view what, std::string value) {
    checkpoint.require_if_saved(fmt::format("the {} of {}", what, name), std::move(value));
  };
  std::string offsets;
  for (const Point offset : plan.world.offsets) offsets += text_of(offset);
  require("neighbourhood", offsets);
  require("seed", std::to_string(plan.world.seed));
  constexpr std::array faces{"left", "right", "top", "bottom", "front", "back"};
  for (int face = 0; face < 2 * lattice.extent.dimensions(); ++face) {
    require(fmt::format("{} boundary", faces[face]), boundary_of(plan, face));
    if (plan.faces[face] != BoundaryKind::prescribed) continue;
    checkpoint.add_part(fmt::format("the {} boundary's function of {}", faces[face], name),
                        face_part(lattice, face));
  }
}

}  // namespace orrery::detail::lattice
