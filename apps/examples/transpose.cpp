// Transposes a matrix whose rows are shared out among a group.

#include <orrery/orrery.hpp>

#include <iomanip>
#include <iostream>
#include <vector>

constexpr int side = 12;

/// Some neighbouring rows of the matrix.
class Slab {
 public:
  Slab(orrery::Index rank, int members) : height_(side / members), cells_(height_ * side) {
    for (int i = 0; i < height_ * side; ++i) {
      cells_[i] = 100 * (static_cast<int>(rank) * height_ + i / side) + i % side;
    }
  }

  orrery::Task<std::vector<int>> transpose(orrery::Member me) {
    // Column by column, the slab is one square block for each member, already transposed.
    std::vector<int> out(cells_.size());
    std::vector<int> in(cells_.size());
    for (int row = 0; row < height_; ++row) {
      for (int column = 0; column < side; ++column) {
        in[column * height_ + row] = cells_[row * side + column];
      }
    }

    co_await me.complete_exchange(in, out);

    for (int row = 0; row < height_; ++row) {
      for (int column = 0; column < side; ++column) {
        const int block = column / height_;
        cells_[row * side + column] = out[(block * height_ + row) * height_ + column % height_];
      }
    }
    co_return cells_;
  }

 private:
  int height_;
  std::vector<int> cells_;
};

orrery::Task<> transpose_matrix() {
  const orrery::Mesh mesh{2, 3};
  const auto group = co_await orrery::spawn_group<Slab>(mesh, mesh.members());
  const auto slabs = co_await group.run(&Slab::transpose);

  for (const std::vector<int>& slab : slabs) {
    for (std::size_t i = 0; i < slab.size(); ++i) {
      std::cout << std::setw(5) << slab[i] << ((i + 1) % side == 0 ? "\n" : "");
    }
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, transpose_matrix); }
