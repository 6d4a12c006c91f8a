#include "face_part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "numbers.hpp"
#include "tile.hpp"

namespace orrery::detail::lattice {
namespace {

/// The first step and the last, and ever fewer of those between.
std::vector<std::uint64_t> steps_to_sample(std::uint64_t generation) {
  std::vector<std::uint64_t> steps;
  for (std::uint64_t done = generation; done > 0; done /= 3) steps.push_back(done - 1);
  if (!steps.empty() && steps.back() != 0) steps.push_back(0);
  std::ranges::reverse(steps);
  return steps;
}

class FacePart final : public checkpoint::Part {
 public:
  FacePart(const Handle& lattice, int face)
      : lattice_(lattice), face_(face), beyond_(lattice.whole()) {
    const int axis = face / 2;
    beyond_.begin[axis] = face % 2 == 0 ? -1 : beyond_.end[axis];
    beyond_.end[axis] = beyond_.begin[axis] + 1;
  }

  std::string_view kind() const override { return "boundary"; }
  bool is_optional() const override { return true; }

  Task<> describe(checkpoint::Encoder& encoder) override {
    const TileStatus status = co_await status_of(lattice_);
    Point inside = beyond_.begin + beyond_.end - Point{1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) {
      inside[axis] = std::clamp(inside[axis] / 2, 0, lattice_.whole().end[axis] - 1);
    }
    const Box one_cell{inside, inside + Point{1, 1, 1}};
    const Packed cell = co_await read(lattice_, Layer::cells, one_cell);
    Saved saved{status.counts.generation,
                std::string(reinterpret_cast<const char*>(cell.data()), cell.size())};
    for (const std::uint64_t step : steps_to_sample(saved.generation)) {
      for (const Sum& sum : sums_at(step, saved.mirrored)) saved.sums.push_back(sum.value);
    }
    encoder(saved);
  }

  void check(checkpoint::Decoder description) const override {
    const auto saved = description.read<Saved>();
    const std::vector<std::uint64_t> steps = steps_to_sample(saved.generation);
    const Format& cell = blueprint_of(lattice_).cell;
    if (saved.mirrored.size() != cell.size() ||
        saved.sums.size() != steps.size() * cell.fields.size()) {
      throw std::runtime_error("it was saved for other cells");
    }
    auto then = saved.sums.begin();
    for (const std::uint64_t step : steps) {
      for (const Sum& now : sums_at(step, saved.mirrored)) {
        if (std::abs(now.value - *then++) <= now.rounding) continue;
        throw std::runtime_error(fmt::format("it gave other values for step {} when saved", step));
      }
    }
  }

 private:
  struct Saved {
    std::uint64_t generation = 0;
    std::string mirrored;      ///< A cell of the run, which the function is shown everywhere.
    std::vector<double> sums;  ///< By step, and then by field.
  };

  /// Of one field over the face, with a weight for each place. Unlike a hash, it lets the last bits
  /// differ, as those of `std::sin` do between processors.
  struct Sum {
    double value = 0;
    double rounding = 0;
  };

  std::vector<Sum> sums_at(std::uint64_t step, const std::string& mirrored) const {
    const Blueprint& plan = blueprint_of(lattice_);
    const auto function = decode<PackedKernel<FaceKernel>>(plan.face_values[face_]).open();
    const Bytes cell = std::as_bytes(std::span(mirrored));
    std::vector<Sum> sums(plan.cell.fields.size());
    std::uint64_t place = 0;
    for (const Box& band : bands(beyond_, cell.size(), checkpoint::chunk_bytes)) {
      Packed cells(band.cells() * cell.size());
      for (std::size_t at = 0; at < cells.size(); at += cell.size())
        std::ranges::copy(cell, &cells[at]);
      function(band, step, cells.data());
      for (std::size_t at = 0; at < cells.size();) {
        const double weight = 1 + (0x1p-64 * static_cast<double>(++place * 0x9e3779b97f4a7c15));
        for (std::size_t i = 0; i < sums.size(); at += plan.cell.fields[i++].size) {
          const Field& field = plan.cell.fields[i];
          const auto value = static_cast<double>(io::value_of(type_of(field), &cells[at]));
          // NaN and the infinities count as 1, and no sum overflows.
          const double term = weight * (std::abs(value) < 1e280 ? value : 1);
          sums[i].value += term;
          sums[i].rounding += std::abs(term) * (field == field_of<float>() ? 1e-7 : 1e-13);
        }
      }
    }
    return sums;
  }

  Handle lattice_;
  int face_;
  Box beyond_;
};

}  // namespace

std::shared_ptr<checkpoint::Part> face_part(const Handle& lattice, int face) {
  return std::make_shared<FacePart>(lattice, face);
}

}  // namespace orrery::detail::lattice
