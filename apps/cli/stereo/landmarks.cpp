#include "cli/stereo/landmarks.hpp"

#include <cmath>
#include <optional>

namespace stereo {
namespace {

using orrery::Box;

constexpr int square_side = 7;
constexpr double squares_sought = 2500;
constexpr int farthest = 512;
constexpr float white = 255;

/// Sums over pairs of greys, one from each view.
struct Moments {
  void add(const View& left_view, const View& right_view, const Landmark& landmark) {
    const Box& square = landmark.square;
    for (int y = square.begin.y; y < square.end.y; ++y) {
      for (int x = square.begin.x; x < square.end.x; ++x) {
        const double one = left_view.greys[left_view.size.index_of({x, y})];
        const double other =
            right_view.greys[right_view.size.index_of({x - landmark.disparity, y})];
        left += one;
        right += other;
        left_squares += one * one;
        right_squares += other * other;
        products += one * other;
      }
    }
    count += static_cast<double>(square.cells());
  }

  double left_variance() const { return (left_squares - (left * left / count)) / count; }
  double right_variance() const { return (right_squares - (right * right / count)) / count; }

  /// From 0, for greys that differ only in brightness and contrast, to 2. Blank ones match nothing.
  double unlikeness() const {
    if (std::min(left_variance(), right_variance()) < 2) return 2;
    const double covariance = (products - (left * right / count)) / count;
    return 1 - (covariance / std::sqrt(left_variance() * right_variance()));
  }

  double count = 0;
  double left = 0;
  double right = 0;
  double left_squares = 0;
  double right_squares = 0;
  double products = 0;
};

double unlikeness_of(const View& left, const View& right, const Landmark& landmark) {
  Moments moments;
  moments.add(left, right, landmark);
  return moments.unlikeness();
}

struct Candidate {
  int disparity = 0;
  double unlikeness = 2;
};

/// Whether the right view's square is much more like another of the left's. So it goes for the
/// best match of something that only the left camera saw.
bool is_taken(const View& left, const View& right, const Box& square, const Candidate& match) {
  const Box seen = square.moved({-match.disparity, 0});
  const int last = std::min(farthest, left.size.width() - seen.end.x);
  for (int disparity = std::max(-farthest, -seen.begin.x); disparity <= last; ++disparity) {
    const Landmark rival{seen.moved({disparity, 0}), disparity};
    if ((1.5 * unlikeness_of(left, right, rival)) + 0.001 < match.unlikeness) return true;
  }
  return false;
}

std::optional<int> disparity_of(const View& left, const View& right, const Box& square,
                                int labels) {
  Candidate inside;
  Candidate outside;
  const int first = std::max(-farthest, square.end.x - right.size.width());
  for (int disparity = first; disparity <= std::min(farthest, square.begin.x); ++disparity) {
    const double unlikeness = unlikeness_of(left, right, {square, disparity});
    Candidate& best = disparity >= 0 && disparity < labels ? inside : outside;
    // Of the repeats of a pattern, the nearest counts.
    const double handicap = 1e-6 * (std::abs(disparity) - std::abs(best.disparity));
    if (unlikeness + handicap < best.unlikeness) best = {disparity, unlikeness};
  }
  // Among so many more candidates, one outside is often a little better by chance.
  const Candidate& best = (3 * outside.unlikeness) + 0.01 < inside.unlikeness ? outside : inside;
  if (best.unlikeness > 0.2 || is_taken(left, right, square, best)) return std::nullopt;
  // Near the left edge, the true match may be out of the right camera's sight.
  if (best.disparity < 0 && square.begin.x < std::min(labels, left.size.width() / 2))
    return std::nullopt;
  return best.disparity;
}

bool is_overexposed(const View& view, const Box& square) {
  for (int y = square.begin.y; y < square.end.y; ++y) {
    for (int x = square.begin.x; x < square.end.x; ++x) {
      if (view(x, y) >= white) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Landmark> find_landmarks(const View& left, const View& right, int labels) {
  const Box whole = Box::at({}, left.size);
  const int pitch =
      std::max(square_side,
               static_cast<int>(std::sqrt(static_cast<double>(whole.cells()) / squares_sought)));
  const int columns = (whole.end.x + pitch - square_side) / pitch;
  const int rows = std::max(1, whole.end.y / pitch);
  const auto square_at = [&](int column, int row) {
    return Box::at({column * pitch, row * pitch}, {square_side, square_side}) & whole;
  };
  std::vector<std::optional<int>> found;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      found.push_back(disparity_of(left, right, square_at(column, row), labels));
    }
  }

  // A false match seldom has a neighbour that agrees with it.
  std::vector<Landmark> landmarks;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const std::optional<int> own = found[(row * columns) + column];
      const auto agrees = [&](int x, int y) {
        if (x < 0 || x >= columns || y < 0 || y >= rows) return false;
        const std::optional<int> other = found[(y * columns) + x];
        return other && std::abs(*other - *own) <= 1;
      };
      if (own && (agrees(column - 1, row) || agrees(column + 1, row) || agrees(column, row - 1) ||
                  agrees(column, row + 1))) {
        landmarks.push_back({square_at(column, row), *own});
      }
    }
  }
  return landmarks;
}

double equalise_exposure(View& left, View& right, const std::vector<Landmark>& landmarks) {
  Moments all;
  Moments unclipped;
  for (const Landmark& landmark : landmarks) {
    all.add(left, right, landmark);
    if (!is_overexposed(left, landmark.square) &&
        !is_overexposed(right, landmark.square.moved({-landmark.disparity, 0}))) {
      unclipped.add(left, right, landmark);
    }
  }
  const Moments& sums = 10 * unclipped.count >= all.count ? unclipped : all;
  if (sums.count == 0 || std::min(sums.left_variance(), sums.right_variance()) < 1) return 1;

  // Where the brighter view is overexposed, the darker becomes so too.
  const auto brighten = [&](View& view, double own_sum, double other_sum, double gain) {
    const double offset = (other_sum - (gain * own_sum)) / sums.count;
    for (float& grey : view.greys)
      grey = std::clamp(static_cast<float>((gain * grey) + offset), 0.0F, white);
  };
  const double contrast = std::sqrt(sums.right_variance() / sums.left_variance());
  if (sums.right < sums.left) {
    brighten(right, sums.right, sums.left, 1 / contrast);
  } else {
    brighten(left, sums.left, sums.right, contrast);
  }
  return sums.right / sums.left;
}

}  // namespace stereo
