#pragma once

#include <string>
#include <vector>

#include "cli/stereo/landmarks.hpp"

namespace stereo {

inline constexpr int most_labels = 256;

/// Throws an `InputError` that names the remedy if a twentieth of the landmarks have disparities
/// that the labels lack, and warns from a hundredth. `left` and `right` are the views' files.
void check_range(const std::vector<Landmark>& landmarks, int labels, const std::string& left,
                 const std::string& right);

}  // namespace stereo
