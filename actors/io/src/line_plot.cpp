#include <orrery/io/line_plot.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include <orrery/io/xml.hpp>

namespace orrery::io {
namespace {

constexpr double left = 80;
constexpr double right = 640;
constexpr double top = 48;
constexpr double bottom = 408;
constexpr double line_height = 20;

// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

std::string text(double x, double y, std::string_view attributes, std::string_view content) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes,
                     xml_text(content));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, attributes);
}

/// Maps the values along one axis to pixels, over a range that starts and ends at a tick.
class Scale {
 public:
  Scale(const LinePlot& plot, const LinePlot::Axis& axis, double LinePlot::Point::* coordinate,
        double first_pixel, double last_pixel)
      : logarithmic_(axis.logarithmic), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const LinePlot::Curve& curve : plot.curves) {
      for (const LinePlot::Point& point : curve.points) {
        const double place = linear(point.*coordinate);
        if (!std::isfinite(place)) continue;
        low = std::min(low, place);
        high = std::max(high, place);
      }
    }
    if (low > high) low = high = 0;
    if (high - low <= 1e-12 * std::abs(low)) high = low + (low == 0 ? 1 : std::abs(low));

    const double rough = (high - low) / 8;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    if (logarithmic_) step_ = std::ceil(rough);
    first_tick_ = std::floor(low / step_);
    intervals_ = static_cast<int>(std::ceil(high / step_) - first_tick_);
  }

  /// Not finite for a value that the axis cannot show.
  double pixel(double value) const {
    const double share = (linear(value) / step_ - first_tick_) / intervals_;
    return first_pixel_ + share * (last_pixel_ - first_pixel_);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int tick = 0; tick <= intervals_; ++tick) {
      const double place = (first_tick_ + tick) * step_;
      values.push_back(logarithmic_ ? std::pow(10, place) : place);
    }
    return values;
  }

  std::string label(double tick) const {
    const double power = std::round(std::log10(tick));
    return logarithmic_ && std::abs(power) > 4 ? fmt::format("1e{}", power)
                                               : fmt::format("{:.8g}", tick);
  }

 private:
  double linear(double value) const { return logarithmic_ ? std::log10(value) : value; }

  bool logarithmic_;
  double first_pixel_;
  double last_pixel_;
  double step_;
  double first_tick_;  // In steps.
  int intervals_;
};

std::string axes(const LinePlot& plot, const Scale& x, const Scale& y) {
  constexpr std::string_view grid = "stroke='#e0e0e0'";
  constexpr std::string_view centred = "text-anchor='middle'";
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += line(x.pixel(tick), top, x.pixel(tick), bottom, grid);
    svg += text(x.pixel(tick), bottom + line_height, centred, x.label(tick));
  }
  for (const double tick : y.ticks()) {
    svg += line(left, y.pixel(tick), right, y.pixel(tick), grid);
    svg += text(left - 8, y.pixel(tick) + 4, "text-anchor='end'", y.label(tick));
  }
  svg += text((left + right) / 2, 28, "text-anchor='middle' font-size='16'", plot.title);
  svg += text((left + right) / 2, bottom + 44, centred, plot.x.label);
  svg +=
      text(-(top + bottom) / 2, 18, "text-anchor='middle' transform='rotate(-90)'", plot.y.label);
  return svg;
}

std::string outline(const LinePlot::Curve& curve, const Scale& x, const Scale& y) {
  std::string path;
  bool joined = false;
  for (const LinePlot::Point& point : curve.points) {
    const double across = x.pixel(point.x);
    const double down = y.pixel(point.y);
    const bool shown = std::isfinite(across) && std::isfinite(down);
    // The empty stroke `h0` makes a lone point a dot.
    if (shown && joined) path += fmt::format("L{:.1f} {:.1f}", across, down);
    if (shown && !joined) path += fmt::format("M{:.1f} {:.1f}h0", across, down);
    joined = shown;
  }
  return path;
}

}  // namespace

std::string to_svg(const LinePlot& plot) {
  const Scale x(plot, plot.x, &LinePlot::Point::x, left, right);
  const Scale y(plot, plot.y, &LinePlot::Point::y, bottom, top);
  std::string body = axes(plot, x, y);

  for (const LinePlot::Mark& mark : plot.marks) {
    const double across = x.pixel(mark.x);
    const bool shown = across >= left && across <= right;
    if (!shown) continue;
    body += line(across, top, across, bottom, "stroke='#707070' stroke-dasharray='2 3'");
    body += text(-top - 4, across - 4, "text-anchor='end' transform='rotate(-90)' font-size='11'",
                 mark.label);
  }

  double width = right + 32;
  double legend = top + 8;
  for (std::size_t index = 0; const LinePlot::Curve& curve : plot.curves) {
    const std::string pen = fmt::format(
        "fill='none' stroke='{}' stroke-width='2' stroke-linecap='round'{}",
        colours[index++ % colours.size()], curve.dashed ? " stroke-dasharray='6 5'" : "");
    body += fmt::format("<path d='{}' {}/>\n", outline(curve, x, y), pen);
    body += line(right + 16, legend, right + 40, legend, pen);
    body += text(right + 48, legend + 4, "", curve.name);
    width = std::max(width, right + 64 + 7.5 * static_cast<double>(curve.name.size()));
    legend += line_height;
  }

  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' "
      "viewBox='0 0 {0:.0f} {1:.0f}' font-family='sans-serif' font-size='13'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{2}</svg>\n",
      width, std::max(bottom + 60, legend), body);
}

}  // namespace orrery::io
