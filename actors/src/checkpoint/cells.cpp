// A lattice in a checkpoint. A record is a box, and its cells without padding.

#include <fmt/format.h>

#include <bit>

#include "checkpoint/part.hpp"
#include "lattice/tiling.hpp"

namespace orrery::detail::checkpoint {
namespace {

using lattice::Layer;

static_assert(std::endian::native == std::endian::little, "cells are saved as they are packed");

struct Description {
  std::vector<int> extent;
  std::string cell;
  std::string terrain;
  std::uint64_t generation = 0;
};

/// Such as "f8 f8 u1".
std::string text_of(const lattice::Format& format) {
  std::string text;
  for (const lattice::Field& field : format.fields) {
    text += fmt::format("{}{}{}", text.empty() ? "" : " ", field.kind, field.size);
  }
  return text;
}

class LatticePart final : public Part {
 public:
  LatticePart(const lattice::Handle& lattice, const lattice::Format& cell,
              const lattice::Format& terrain)
      : lattice_(lattice), own_{.cell = text_of(cell), .terrain = text_of(terrain)} {
    for (int axis = 0; axis < lattice.extent.dimensions(); ++axis) {
      own_.extent.push_back(lattice.extent.size()[axis]);
    }
  }

  std::string_view kind() const override { return "lattice"; }

  Task<> enlist(Plan& plan, std::uint32_t section, std::string_view /*name*/) override {
    plan.cells.push_back({section, lattice_});
    return {};
  }

  Task<> describe(Encoder& encoder) override {
    const LatticeCounts counts = co_await lattice::counts(lattice_);
    own_.generation = counts.generation;
    encoder(own_);
  }

  void check(Decoder description) const override {
    const auto saved = description.read<Description>();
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
    return lattice::set_generation(lattice_, description.read<Description>().generation);
  }

 private:
  lattice::Handle lattice_;
  Description own_;
};

std::vector<Box> own_bands(const lattice::Handle& lattice, Layer layer) {
  std::vector<Box> found;
  if (lattice.size_of(layer) == 0) return found;
  const lattice::Tiling tiling{lattice.extent.size(), lattice.tile};
  const Share& share = share_of(lattice.tiles.members().handle().id);
  for (std::size_t slot = 0; slot < share.slots(); ++slot) {
    const Box tile = tiling.box_of(share.address_at(slot).index);
    std::ranges::copy(lattice::bands(tile, lattice.size_of(layer), chunk_bytes),
                      std::back_inserter(found));
  }
  return found;
}

Task<> save_layer(const CellsPlan& plan, Layer layer, Table table, ShareWriter& writer) {
  const std::vector<Box> bands = own_bands(plan.lattice, layer);
  for (const Box& band : bands) {
    const lattice::Packed cells = co_await lattice::read(plan.lattice, layer, band);
    writer.add(plan.section, table, [&](Encoder& encoder) {
      encoder(band.begin.x, band.begin.y, band.begin.z, band.end.x, band.end.y, band.end.z);
      encoder.put_bytes({reinterpret_cast<const char*>(cells.data()), cells.size()});
    });
  }
}

}  // namespace

std::shared_ptr<Part> lattice_part(const lattice::Handle& lattice, const lattice::Format& cell,
                                   const lattice::Format& terrain) {
  return std::make_shared<LatticePart>(lattice, cell, terrain);
}

Task<> save_cells(const CellsPlan& plan, ShareWriter& writer) {
  co_await save_layer(plan, Layer::cells, Table::cells, writer);
  co_await save_layer(plan, Layer::terrain, Table::terrain, writer);
}

Task<> restore_cells(const CellsPlan& plan, Table table, std::string_view records) {
  const Layer layer = table == Table::cells ? Layer::cells : Layer::terrain;
  if ((table != Table::cells && table != Table::terrain) || plan.lattice.size_of(layer) == 0) {
    throw std::runtime_error("a lattice has records of another kind of part");
  }
  for (Decoder decoder(records); !decoder.done();) {
    Box band;
    decoder.begin_record();
    decoder(band.begin.x, band.begin.y, band.begin.z, band.end.x, band.end.y, band.end.z);
    const Bytes bytes = std::as_bytes(std::span<const char>(decoder.get_bytes()));
    decoder.end_record();
    if (band.empty() || (band & plan.lattice.whole()) != band) {
      throw std::runtime_error("a lattice has cells beyond its extent");
    }
    lattice::Packed cells(bytes.begin(), bytes.end());
    co_await lattice::write(plan.lattice, layer, band, std::move(cells));
  }
}

}  // namespace orrery::detail::checkpoint
