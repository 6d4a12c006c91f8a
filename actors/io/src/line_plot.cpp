#include <orrery/io/line_plot.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <orrery/io/detail/xml_tree.hpp>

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

using detail::add_element;
using detail::set_attributes;
using pugi::xml_node;

xml_node text(xml_node svg, double x, double y, const char* anchor, const std::string& content) {
  return add_element(
      svg, "text",
      {{"x", fmt::format("{:.1f}", x)}, {"y", fmt::format("{:.1f}", y)}, {"text-anchor", anchor}},
      content);
}

/// Runs up the page.
xml_node upright_text(xml_node svg, double x, double y, const char* anchor,
                      const std::string& content) {
  return set_attributes(text(svg, -y, x, anchor, content), {{"transform", "rotate(-90)"}});
}

xml_node line(xml_node svg, double x1, double y1, double x2, double y2) {
  return add_element(svg, "path",
                     {{"d", fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", x1, y1, x2, y2)}});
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

void draw_axes(xml_node svg, const LinePlot& plot, const Scale& x, const Scale& y) {
  const xml_node grid = add_element(svg, "g", {{"stroke", "#e0e0e0"}});
  for (const double tick : x.ticks()) {
    line(grid, x.pixel(tick), top, x.pixel(tick), bottom);
    text(svg, x.pixel(tick), bottom + line_height, "middle", x.label(tick));
  }
  for (const double tick : y.ticks()) {
    line(grid, left, y.pixel(tick), right, y.pixel(tick));
    text(svg, left - 8, y.pixel(tick) + 4, "end", y.label(tick));
  }
  set_attributes(text(svg, (left + right) / 2, 28, "middle", plot.title), {{"font-size", 16}});
  text(svg, (left + right) / 2, bottom + 44, "middle", plot.x.label);
  upright_text(svg, 18, (top + bottom) / 2, "middle", plot.y.label);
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
  pugi::xml_document document;
  const xml_node svg = add_element(
      document.root(), "svg",
      {{"xmlns", "http://www.w3.org/2000/svg"}, {"font-family", "sans-serif"}, {"font-size", 13}});
  add_element(svg, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "white"}});
  draw_axes(svg, plot, x, y);

  for (const LinePlot::Mark& mark : plot.marks) {
    const double across = x.pixel(mark.x);
    const bool shown = across >= left && across <= right;
    if (!shown) continue;
    set_attributes(line(svg, across, top, across, bottom),
                   {{"stroke", "#707070"}, {"stroke-dasharray", "2 3"}});
    set_attributes(upright_text(svg, across - 4, top + 4, "end", mark.label), {{"font-size", 11}});
  }

  double width = right + 32;
  double legend = top + 8;
  for (std::size_t index = 0; const LinePlot::Curve& curve : plot.curves) {
    const xml_node pen = add_element(svg, "g",
                                     {{"fill", "none"},
                                      {"stroke", colours[index++ % colours.size()]},
                                      {"stroke-width", 2},
                                      {"stroke-linecap", "round"}});
    if (curve.dashed) set_attributes(pen, {{"stroke-dasharray", "6 5"}});
    add_element(pen, "path", {{"d", outline(curve, x, y)}});
    line(pen, right + 16, legend, right + 40, legend);
    text(svg, right + 48, legend + 4, "start", curve.name);
    width = std::max(width, right + 64 + std::ceil(7.5 * static_cast<double>(curve.name.size())));
    legend += line_height;
  }

  const double height = std::max(bottom + 60, legend);
  set_attributes(
      svg,
      {{"width", width}, {"height", height}, {"viewBox", fmt::format("0 0 {} {}", width, height)}});
  return detail::xml_of(document);
}

}  // namespace orrery::io
