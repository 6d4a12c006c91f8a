#pragma once

// What Orrery and MPI both do, and how it is checked.

#include <array>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <vector>

namespace bench::collectives {

enum class Kind { alltoall, allgather, allreduce };

struct Case {
  Kind kind = Kind::alltoall;
  std::size_t bytes = 0;  ///< Of one block.
};

/// Cases are named by their number.
inline constexpr std::array<std::size_t, 4> sizes{8, 1 << 10, 64 << 10, 1 << 20};
inline constexpr int case_count = 3 * sizes.size();

inline Case case_at(int number) {
  return {static_cast<Kind>(number / sizes.size()), sizes.at(number % sizes.size())};
}

/// A case is repeated, twice as often each time, until the slowest rank takes this long, and at
/// least so many times. The earlier batches warm up both sides.
inline constexpr double least_seconds = 0.008;
inline constexpr int least_calls = 8;

/// One rank's ordinary heap memory. The first word of each block changes with every repetition.
class Workload {
 public:
  Workload(Case what, int rank, int ranks)
      : kind_(what.kind),
        rank_(rank),
        ranks_(ranks),
        words_(what.bytes / sizeof(double)),
        in_(words_ * (kind_ == Kind::alltoall ? ranks : 1)),
        out_(words_ * (kind_ == Kind::allreduce ? 1 : ranks)) {
    for (std::size_t i = 0; i < in_.size(); ++i) in_[i] = word(rank, i);
  }

  std::span<const double> in() const { return in_; }
  std::span<double> out() { return out_; }
  int words() const { return static_cast<int>(words_); }

  void prepare() {
    ++repetition_;
    for (std::size_t i = 0; i < in_.size(); i += words_) in_[i] = word(rank_, i) + repetition_;
  }

  void check_first_words() const {
    for (std::size_t block = 0; block * words_ < out_.size(); ++block) check(block, 0);
  }

  void check_all() const {
    for (std::size_t block = 0; block * words_ < out_.size(); ++block) {
      for (std::size_t i = 0; i < words_; ++i) check(block, i);
    }
  }

 private:
  static double word(std::size_t rank, std::size_t position) {
    return static_cast<double>(64 * position + rank);
  }

  void check(std::size_t block, std::size_t i) const {
    const double change = i == 0 ? repetition_ : 0;
    const double expected =
        kind_ == Kind::allreduce
            ? ranks_ * (word(0, i) + change + (ranks_ - 1) / 2.0)
            : word(block, (kind_ == Kind::alltoall ? rank_ * words_ : 0) + i) + change;
    if (out_[block * words_ + i] != expected) throw std::runtime_error("a result is wrong");
  }

  Kind kind_;
  int rank_;
  int ranks_;
  std::size_t words_;
  double repetition_ = 0;
  std::vector<double> in_;
  std::vector<double> out_;
};

}  // namespace bench::collectives
