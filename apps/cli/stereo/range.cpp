#include "cli/stereo/range.hpp"

#include <fmt/format.h>

#include <climits>

#include "cli/command.hpp"

namespace stereo {
namespace {

void complain(std::ptrdiff_t percent, const std::string& cause) {
  if (percent >= 5) throw orrery::io::InputError(cause + ", or --any-range to go on regardless");
  if (percent >= 1) cli::warn(cause);
}

}  // namespace

void check_range(const std::vector<Landmark>& landmarks, int labels, const std::string& left,
                 const std::string& right) {
  if (landmarks.empty()) return;
  std::vector<int> disparities(landmarks.size());
  std::ranges::transform(landmarks, disparities.begin(), &Landmark::disparity);
  std::ranges::sort(disparities);
  const auto percent = [&](int first, int end) {
    const auto count =
        std::ranges::lower_bound(disparities, end) - std::ranges::lower_bound(disparities, first);
    return 100 * count / std::ssize(disparities);
  };
  const std::size_t doubtful = disparities.size() / 200;  // The outermost may be false.
  const int least = disparities[doubtful];
  const int most = disparities[disparities.size() - 1 - doubtful];

  const std::ptrdiff_t backward = percent(INT_MIN, 0);
  if (backward > 3 * percent(1, INT_MAX)) {
    complain(backward, fmt::format("the views are swapped: {0}% of their features lie further "
                                   "right in {2} than in {1}; give {2} first",
                                   backward, left, right));
  } else {
    complain(backward, fmt::format("{0}% of the views' features have disparities below 0; check "
                                   "that their rows correspond, and give views with {1} columns "
                                   "cut from the right of {2} and the left of {3}",
                                   backward, -least, left, right));
  }
  const std::ptrdiff_t beyond = percent(labels, INT_MAX);
  const std::string remedy =
      most < most_labels ? fmt::format("--labels {}", most + 1) : "smaller pictures";
  complain(beyond, fmt::format("--labels {} is too few: {}% of the views' features have greater "
                               "disparities, up to {}; give {}",
                               labels, beyond, most, remedy));
}

}  // namespace stereo
