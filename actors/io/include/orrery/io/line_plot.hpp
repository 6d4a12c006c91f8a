#pragma once

#include <string>
#include <vector>

namespace orrery::io {

/// Curves on a pair of axes. Points that are not finite, or not positive on a logarithmic axis,
/// leave a gap in their curve.
struct LinePlot {
  struct Axis {
    std::string label;
    bool logarithmic = false;
  };
  struct Point {
    double x = 0;
    double y = 0;
  };
  struct Curve {
    std::string name;
    std::vector<Point> points;
    bool dashed = false;
  };
  /// A labelled vertical line, such as a crossover.
  struct Mark {
    std::string label;
    double x = 0;
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Curve> curves;
  std::vector<Mark> marks;
};

std::string to_svg(const LinePlot& plot);

}  // namespace orrery::io
