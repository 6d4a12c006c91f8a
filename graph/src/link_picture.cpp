#include <fmt/format.h>

#include <orrery/graph/link_picture.hpp>
#include <orrery/io/detail/xml_tree.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

namespace orrery::graph {
namespace {

using io::detail::add_element;
using pugi::xml_node;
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

std::string tenths(double length) { return fmt::format("{:.1f}", length); }

void draw_node(xml_node svg, Point at, int node) {
  const std::string x = tenths(at.real());
  const std::string y = tenths(at.imag());
  add_element(svg, "circle",
              {{"cx", x}, {"cy", y}, {"r", radius}, {"fill", "white"}, {"stroke", "#444"}});
  add_element(svg, "text", {{"x", x}, {"y", y}, {"dy", 3}}, std::to_string(node));
}

void draw_element(xml_node svg, Point at) {
  add_element(svg, "rect",
              {{"x", tenths(at.real() - (radius / 2))},
               {"y", tenths(at.imag() - (radius / 2))},
               {"width", radius},
               {"height", radius},
               {"fill", "#444"}});
}

/// Starts the picture, and puts the legend beneath `extent`.
xml_node frame(xml_node document, Point extent, std::uint64_t most_bytes) {
  const double width = std::round(std::max(extent.real(), legend_width) + (2 * pitch));
  const double height = std::round(extent.imag() + (3 * pitch));
  const xml_node svg =
      add_element(document, "svg",
                  {{"xmlns", "http://www.w3.org/2000/svg"},
                   {"viewBox", fmt::format("-{0} -{0} {1} {2}", pitch, width, height)},
                   {"font-family", "sans-serif"},
                   {"font-size", 9},
                   {"text-anchor", "middle"}});
  add_element(svg, "title", {}, "Link load");
  const xml_node gradient = add_element(svg, "linearGradient", {{"id", "load"}});
  for (const int load : {0, 1}) {
    add_element(gradient, "stop", {{"offset", load}, {"stop-color", colour(load)}});
  }
  add_element(
      svg, "rect",
      {{"x", -pitch}, {"y", -pitch}, {"width", width}, {"height", height}, {"fill", "white"}});

  const xml_node legend =
      add_element(svg, "g",
                  {{"transform", fmt::format("translate(0 {:.0f})", extent.imag() + pitch)},
                   {"text-anchor", "start"}});
  add_element(legend, "rect", {{"width", legend_width}, {"height", 8}, {"fill", "url(#load)"}});
  add_element(legend, "text", {{"y", 20}}, "0");
  add_element(legend, "text", {{"x", legend_width}, {"y", 20}, {"text-anchor", "end"}},
              fmt::format("{} bytes", most_bytes));
  add_element(legend, "text", {{"y", 34}}, "Links bow to the right of their direction.");
  return svg;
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
  pugi::xml_document document;
  const xml_node svg = frame(document.root(), layout.extent(), most_bytes);
  std::set<std::pair<int, int>> elements;
  for (const Link link : links) {
    const auto [from, to] = topology.ends(link);
    const double load = static_cast<double>(link_bytes[link]) / static_cast<double>(most_bytes);
    const std::string course =
        curve(layout.place(from), layout.place_as_end(to), from.level == to.level);
    const xml_node path = add_element(svg, "path",
                                      {{"d", course},
                                       {"fill", "none"},
                                       {"stroke", colour(load)},
                                       {"stroke-width", tenths(1 + (3 * load))}});
    add_element(path, "title", {},
                fmt::format("{}: {} bytes", topology.name(link), link_bytes[link]));
    if (to.level > 0) elements.emplace(to.level, to.index);
  }
  for (const auto& [level, index] : elements) draw_element(svg, layout.place({level, index}));
  for (int node = 0; node < topology.node_count(); ++node) {
    draw_node(svg, layout.place({0, node}), node);
    if (layout.has_exit_row()) draw_node(svg, layout.place_as_end({0, node}), node);
  }
  return io::detail::xml_of(document);
}

}  // namespace orrery::graph
