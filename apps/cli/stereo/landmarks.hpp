#pragma once

// A sparse match of two views that needs neither equal exposure nor a range of disparities, and so
// can tell both before the dense one.

#include <vector>

#include "cli/stereo/view.hpp"

namespace stereo {

/// A small square of the left view that has been found again in the right.
struct Landmark {
  orrery::Box square;
  int disparity = 0;
};

/// Up to a few thousand, spread over views of one size. A disparity is below 0, or not below
/// `labels`, only if it is clearly better than all between.
std::vector<Landmark> find_landmarks(const View& left, const View& right, int labels);

/// Brightens the darker view, until the landmarks have the same mean and contrast in both. Gives
/// how bright the right was, as a multiple of the left.
double equalise_exposure(View& left, View& right, const std::vector<Landmark>& landmarks);

}  // namespace stereo
