#include "rings/segment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace orrery::net {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t smallest_area = 1024;
constexpr std::size_t default_area = std::size_t{1} << 20;
constexpr std::size_t largest_area = std::size_t{1} << 30;
constexpr std::size_t largest_pool = std::size_t{128} << 30;
/// Changes with the layout, so that different versions of Orrery refuse each other's segments.
constexpr std::uint64_t layout_mark = 0x02'79'72'65'72'72'6f'00;

struct Cause {
  std::size_t size;
  char text[16 * page - sizeof(std::size_t)];
};

std::size_t whole_pages(std::size_t size) { return (size + page - 1) / page * page; }

}  // namespace

struct Segment::Header {
  std::uint64_t mark;
  Geometry geometry;
  HostClock::time_point epoch;
  std::atomic<int> first_reporter;  ///< Plus one.
  std::atomic<std::uint32_t> changes;
};

Geometry Geometry::fit(int nodes, const MemoryOptions& options) {
  const std::size_t wanted = options.ring_bytes;
  if (wanted != 0 &&
      (!std::has_single_bit(wanted) || wanted < smallest_area || wanted > largest_area)) {
    throw std::invalid_argument(
        fmt::format("ring_bytes is {}; it must be a power of two from 1 KiB to 1 GiB", wanted));
  }
  if (options.pool_bytes > largest_pool) {
    throw std::invalid_argument(
        fmt::format("pool_bytes is {}; it can be at most 128 GiB", options.pool_bytes));
  }
  const std::size_t pool_size = std::min(options.pool_bytes, address_space_limit() / 4);
  for (std::size_t area = wanted != 0 ? wanted : default_area;; area /= 2) {
    const Geometry geometry{.nodes = nodes,
                            .slot_count = std::min<std::size_t>(area / 256, 1024),
                            .area_size = area,
                            .pool_size = pool_size};
    const std::size_t each = geometry.ring_size() + sizeof(RingControl);
    if (each <= options.ring_budget / geometry.ring_count()) return geometry;
    if (wanted != 0 || area == smallest_area) {
      throw std::invalid_argument(fmt::format(
          "{} nodes on one host need {} rings of {} bytes, which exceeds the ring budget of {} "
          "bytes; use fewer nodes or the switch transport, or raise the budget",
          nodes, geometry.ring_count(), each, options.ring_budget));
    }
  }
}

Segment::Offsets::Offsets(const Geometry& geometry)
    : nodes((sizeof(Header) / alignof(NodeState) + 1) * alignof(NodeState)),
      controls(nodes + geometry.nodes * sizeof(NodeState)),
      causes(whole_pages(controls + geometry.ring_count() * sizeof(RingControl))),
      rings(causes + (geometry.nodes + 1) * sizeof(Cause)),
      pool(whole_pages(rings + geometry.ring_count() * geometry.ring_size())),
      end(pool + whole_pages(geometry.pool_size) + page) {}

Segment::Segment(const Geometry& geometry, Sharing sharing)
    : mapping_(Offsets(geometry).end, sharing), geometry_(geometry), offsets_(geometry) {
  new (mapping_.data()) Header{layout_mark, geometry, HostClock::now()};
}

Segment::Segment(const std::string& name)
    : mapping_(name.substr(0, name.find('@'))),
      geometry_(checked_header(name).geometry),
      offsets_(geometry_) {}

// The epoch tells this segment from a later one that has the same process id and descriptor.
std::string Segment::name() const {
  return fmt::format("{}@{}", mapping_.path(), epoch().time_since_epoch().count());
}

const Segment::Header& Segment::checked_header(const std::string& name) const {
  const Header& header = *at<Header>(0);
  if (mapping_.size() < sizeof(Header) || header.mark != layout_mark ||
      Offsets(header.geometry).end != mapping_.size()) {
    throw std::runtime_error(name + " is not a segment of this version of Orrery");
  }
  if (!name.ends_with(fmt::format("@{}", header.epoch.time_since_epoch().count()))) {
    throw std::runtime_error(name + " is the segment of a job that has ended");
  }
  return header;
}

HostClock::time_point Segment::epoch() const { return at<Header>(0)->epoch; }

NodeState& Segment::node(int node) const { return at<NodeState>(offsets_.nodes)[node]; }

Ring Segment::ring(int source, int destination) const {
  const std::size_t index = static_cast<std::size_t>(destination) * geometry_.nodes + source;
  const std::size_t start = offsets_.rings + index * geometry_.ring_size();
  return {.control = at<RingControl>(offsets_.controls) + index,
          .slots = at<Slot>(start),
          .area = at<std::byte>(start + geometry_.slot_count * sizeof(Slot))};
}

std::span<std::byte> Segment::pool() const {
  return {at<std::byte>(offsets_.pool), offsets_.end - offsets_.pool};
}

// Each reporter has its own place for the text, so none can die holding up the others.
void Segment::fail(int reporter, std::string_view cause) const {
  std::atomic<int>& first = at<Header>(0)->first_reporter;
  if (int none = 0; first.load() == none) {
    Cause& own = at<Cause>(offsets_.causes)[reporter];
    own.size = cause.copy(own.text, sizeof own.text);
    first.compare_exchange_strong(none, reporter + 1);
  }
  for (int other = 0; other < geometry_.nodes; ++other) node(other).doorbell.announce_failure();
  announce_change();
}

std::optional<std::string> Segment::failure() const {
  const int first = at<Header>(0)->first_reporter.load();
  if (first == 0) return std::nullopt;
  const Cause& cause = at<Cause>(offsets_.causes)[first - 1];
  return std::string(cause.text, cause.size);
}

const std::atomic<std::uint32_t>& Segment::changes() const { return at<Header>(0)->changes; }

void Segment::announce_change() const {
  ++at<Header>(0)->changes;
  futex_wake(changes());
}

}  // namespace orrery::net
