#include <fmt/format.h>

#include <orrery/graph/link_picture.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <iterator>
#include <numbers>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

namespace orrery::graph {
namespace {

using Point = std::complex<double>;

constexpr double pitch = 48;  // Between neighbouring nodes; also the margin.
constexpr double radius = 11;
constexpr double legend_width = 240;

/// Places nodes in a grid or a circle, or in a row beneath rows of switching elements.
class Layout {
 public:
  Layout(const Topology& topology, std::span<const Link> links)
      : shape_(topology.shape()), columns_(topology.columns()), widths_{topology.node_count()} {
    const int nodes = topology.node_count();
    if (shape_ == Shape::hypercube)
      columns_ = 1 << (std::bit_width(static_cast<unsigned>(nodes)) / 2);
    for (const Link link : links) {
      const auto [from, to] = topology.ends(link);
      for (const Vertex end : {from, to}) {
        if (end.level >= std::ssize(widths_)) widths_.resize(end.level + 1);
        widths_[end.level] = std::max(widths_[end.level], end.index + 1);
      }
    }
    if (has_exit_row()) widths_.push_back(nodes);
    row_gap_ = pitch * std::max(2, nodes / 8);

    const int rows = nodes / columns_;
    const double diameter = pitch * std::max(2.0, nodes / std::numbers::pi);
    extent_ = shape_ == Shape::ring
                  ? Point(diameter, diameter)
                  : Point(pitch * (columns_ - 1), pitch * (rows - 1) + row_gap_ * top_level());
  }

  Point extent() const { return extent_; }
  /// Where traffic flows one way through the stages, the nodes stand on both sides of them.
  bool has_exit_row() const { return shape_ == Shape::crossbar || shape_ == Shape::multistage; }

  Point place(Vertex vertex) const {
    if (shape_ == Shape::ring) {
      const double angle = 2 * std::numbers::pi * vertex.index / columns_;
      return (extent_ + extent_.real() * Point(std::sin(angle), -std::cos(angle))) / 2.0;
    }
    if (top_level() == 0) {
      const int row = vertex.index / columns_;
      return {pitch * (vertex.index % columns_), pitch * row};
    }
    return {pitch * ((vertex.index + 0.5) * columns_ / widths_[vertex.level] - 0.5),
            row_gap_ * (top_level() - vertex.level)};
  }

  Point place_as_end(Vertex vertex) const {
    return place(vertex.level == 0 && has_exit_row() ? Vertex{top_level(), vertex.index} : vertex);
  }

 private:
  int top_level() const { return static_cast<int>(widths_.size()) - 1; }

  Shape shape_;
  int columns_;
  std::vector<int> widths_;  ///< The vertices at each level.
  double row_gap_ = 0;
  Point extent_;
};

/// From light amber to dark red, which keeps its order in grey too.
std::string colour(double load) {
  const auto mix = [&](int light, int dark) { return std::lround(std::lerp(light, dark, load)); };
  return fmt::format("#{:02x}{:02x}{:02x}", mix(253, 140), mix(204, 0), mix(92, 38));
}

/// A link bows to its right, which parts it from its opposite and lifts it over nodes in between.
std::string curve(Point from, Point to, bool between_nodes) {
  const double length = std::abs(to - from);
  const double bow = between_nodes ? std::min((length / 2) - (pitch / 4), pitch) : 6;
  const Point control = (from + to) / 2.0 + (to - from) * Point(0, bow / length);
  return fmt::format("M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}", from.real(), from.imag(),
                     control.real(), control.imag(), to.real(), to.imag());
}

void draw_node(std::string& svg, Point at, int node) {
  fmt::format_to(std::back_inserter(svg),
                 R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="{2}" fill="white" stroke="#444"/>)"
                 R"(<text x="{0:.1f}" y="{1:.1f}" dy="3">{3}</text>)"
                 "\n",
                 at.real(), at.imag(), radius, node);
}

void draw_element(std::string& svg, Point at) {
  fmt::format_to(std::back_inserter(svg),
                 R"(<rect x="{0:.1f}" y="{1:.1f}" width="{2}" height="{2}" fill="#444"/>)"
                 "\n",
                 at.real() - radius / 2, at.imag() - radius / 2, radius);
}

/// Opens the picture, and puts the legend beneath `extent`.
std::string frame(Point extent, std::uint64_t most_bytes) {
  const double width = std::max(extent.real(), legend_width) + 2 * pitch;
  const double height = extent.imag() + 3 * pitch;
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" viewBox="-{0} -{0} {1:.0f} {2:.0f}" font-family="sans-serif" font-size="9" text-anchor="middle">
<title>Link load</title>
<linearGradient id="load"><stop stop-color="{3}"/><stop offset="1" stop-color="{4}"/></linearGradient>
<rect x="-{0}" y="-{0}" width="{1:.0f}" height="{2:.0f}" fill="white"/>
<g transform="translate(0 {5:.0f})"><rect width="{6}" height="8" fill="url(#load)"/>
<text y="20" text-anchor="start">0</text><text x="{6}" y="20" text-anchor="end">{7} bytes</text>
<text y="34" text-anchor="start">Links bow to the right of their direction.</text></g>
)svg",
      pitch, width, height, colour(0), colour(1), extent.imag() + pitch, legend_width, most_bytes);
}

}  // namespace

std::string draw_link_load(const Topology& topology, std::span<const std::uint64_t> link_bytes) {
  if (std::ssize(link_bytes) != topology.link_count()) {
    throw std::invalid_argument(fmt::format("{} loads were given for a topology of {} links",
                                            link_bytes.size(), topology.link_count()));
  }
  std::vector<Link> links;
  for (Link link = 0; link < topology.link_count(); ++link) {
    if (link_bytes[link] > 0) links.push_back(link);
  }
  // The busiest are drawn last, and so on top.
  std::ranges::stable_sort(links, {}, [&](Link link) { return link_bytes[link]; });
  const std::uint64_t most_bytes = links.empty() ? 0 : link_bytes[links.back()];

  const Layout layout(topology, links);
  std::string svg = frame(layout.extent(), most_bytes);
  std::set<std::pair<int, int>> elements;
  for (const Link link : links) {
    const auto [from, to] = topology.ends(link);
    const double load = static_cast<double>(link_bytes[link]) / static_cast<double>(most_bytes);
    fmt::format_to(std::back_inserter(svg),
                   R"(<path d="{}" fill="none" stroke="{}" stroke-width="{:.1f}">)"
                   "<title>{}: {} bytes</title></path>\n",
                   curve(layout.place(from), layout.place_as_end(to), from.level == to.level),
                   colour(load), 1 + 3 * load, topology.name(link), link_bytes[link]);
    if (to.level > 0) elements.emplace(to.level, to.index);
  }
  for (const auto& [level, index] : elements) draw_element(svg, layout.place({level, index}));
  for (int node = 0; node < topology.node_count(); ++node) {
    draw_node(svg, layout.place({0, node}), node);
    if (layout.has_exit_row()) draw_node(svg, layout.place_as_end({0, node}), node);
  }
  return svg + "</svg>\n";
}

}  // namespace orrery::graph
