// A tile's part in neighbourhood message passing.
//
// Messages move in channels: one to each neighbouring tile, and one within the tile. A channel
// sends generation g + 1 once the channels that it depends on have delivered generation g. The
// three kinds of synchronisation differ only in which those are.

#include <orrery/when_all.hpp>
#include <orrery/workers.hpp>

#include <forward_list>

#include "tile.hpp"

namespace orrery::detail::lattice {
namespace {

/// How many generations a tile may send to a neighbour beyond what it has heard from there. At the
/// end of a chain nothing else would hold it back.
constexpr std::uint64_t longest_lead = 32;
/// Proxels write to all their neighbours while they are in the cache.
constexpr std::size_t sweep_band_bytes = std::size_t{64} << 10U;

/// Some proxels, and one of their neighbours.
struct Edges {
  Box proxels;
  std::size_t neighbour = 0;
};

struct Channel {
  std::optional<Link> link;  ///< Empty within the tile, where `out[i]` arrives as `in[i]`.
  std::vector<Edges> out;
  std::vector<Edges> in;
  std::vector<std::size_t> depends_on;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

/// Whether any message that `sender` sends is computed from one that `source` delivers.
bool reads(const Channel& sender, const Channel& source) {
  for (const Edges& out : sender.out) {
    for (const Edges& in : source.in) {
      if (in.neighbour != out.neighbour && !(in.proxels & out.proxels).empty()) return true;
    }
  }
  return false;
}

std::vector<Channel> channels_of(const TileState& tile) {
  const Blueprint& plan = tile.plan;
  const std::vector<Point>& offsets = plan.world.offsets;
  std::vector<Channel> channels;
  Channel within;
  for (const Region& region : plan.tiling.regions(tile.box.grown(plan.reach))) {
    const bool bounces = !region.inside();
    if (bounces && plan.faces[plan.face_of(region)] == BoundaryKind::fixed) continue;
    Channel across;
    Channel& channel = bounces || region.box == tile.box ? within : across;
    for (std::size_t to = 0; to < offsets.size(); ++to) {
      const Edges out{tile.box & region.box.moved(-offsets[to]), to};
      const std::size_t back = std::ranges::find(offsets, -offsets[to]) - offsets.begin();
      const Edges in = bounces ? out : Edges{tile.box & region.box.moved(offsets[to]), back};
      if (!out.proxels.empty()) channel.out.push_back(out);
      if (!in.proxels.empty()) channel.in.push_back(in);
    }
    if (across.out.empty()) continue;
    across.link = link_to(tile, region);
    channels.push_back(std::move(across));
  }
  // Last, so that the neighbours' messages travel while these are computed.
  if (!within.out.empty()) channels.push_back(std::move(within));

  for (Channel& channel : channels) {
    for (std::size_t source = 0; source < channels.size(); ++source) {
      const bool itself = !channel.link && !channels[source].link;
      if (plan.sync != Sync::async || itself || reads(channel, channels[source])) {
        channel.depends_on.push_back(source);
      }
    }
  }
  return channels;
}

/// Generations count from the start of the run.
class Passing {
 public:
  Passing(TileState& tile, std::function<MessageKernel> kernel)
      : tile_(tile),
        plan_(tile.plan),
        kernel_(std::move(kernel)),
        channels_(channels_of(tile)),
        frames_{&tile.cells, &tile.spare} {
    tile.provide_spares(tile.cells.all_fields());
    std::ranges::copy(tile.cells.bytes(0), tile.spare.plane(0));
    const Rows rows = tile.cells.rows_at(tile.box.begin);
    strides_ = {plan_.cell.size(), rows.row_stride * plan_.cell.size(),
                rows.slice_stride * plan_.cell.size()};
  }

  /// Ends when every channel has sent and received this generation.
  Task<> run_to(std::uint64_t generation) {
    limit_ = generation;
    send_what_is_ready();
    std::vector<Task<>> listeners;
    for (Channel& channel : channels_) {
      if (channel.link) listeners.push_back(listen(channel));
    }
    return when_all(std::move(listeners));
  }

  void finish(std::uint64_t steps) {
    const Store& last = store_of(steps);
    if (&last == &tile_.spare) {
      std::swap(tile_.cells, tile_.spare);
    } else if (&last != &tile_.cells) {
      std::ranges::copy(last.bytes(0), tile_.cells.plane(0));
    }
    tile_.counts.generation += steps;
  }

 private:
  Task<> listen(Channel& channel) {
    while (channel.received < limit_) {
      const std::uint64_t generation = channel.received + 1;
      const std::uint64_t step = tile_.counts.generation + generation;
      std::size_t size = 0;  // The same both ways.
      const auto keep = [&](Bytes bundle) {
        file(channel, generation, bundle.data());
        size = bundle.size();
      };
      co_await channel.link->receive(Link::Topic::first, step, "the messages", keep);
      channel.link->post_receipt(step, size);
      co_await channel.link->await_receipt(step, size);
      channel.received = generation;
      send_what_is_ready();
    }
  }

  bool is_ready(const Channel& channel) const {
    return channel.sent < std::min(limit_, channel.received + longest_lead) &&
           std::ranges::all_of(
               channel.depends_on,
               [&](std::size_t source) { return channels_[source].received >= channel.sent; });
  }

  void send_what_is_ready() {
    for (bool progress = true; progress;) {
      progress = false;
      for (Channel& channel : channels_) {
        if (!is_ready(channel)) continue;
        channel.link ? send_across(channel) : send_within(channel);
        for (const Edges& out : channel.out) tile_.counts.proxel_messages += out.proxels.cells();
        ++channel.sent;
        progress = true;
      }
    }
  }

  void send_across(const Channel& channel) {
    bundle_.clear();  // Not written in place: the rule may throw.
    for (const Edges& out : channel.out) {
      const std::size_t before = bundle_.size();
      bundle_.resize(before + (out.proxels.cells() * plan_.message_size));
      compute(out, channel.sent, &bundle_[before], packed_strides(out.proxels, plan_.message_size));
    }
    channel.link->post(Link::Topic::first, tile_.counts.generation + channel.sent + 1,
                       bundle_.size(),
                       [&](std::span<std::byte> out) { std::ranges::copy(bundle_, out.begin()); });
    ++tile_.counts.tile_messages;
  }

  void send_within(Channel& channel) {
    std::byte* const next = frame(channel.sent + 1);
    const std::vector<Box> parts = bands(tile_.box, plan_.cell.size(), sweep_band_bytes);
    const auto send = [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) send_band(channel, parts[i], next);
    };
    // With only one frame, workers would read what others write.
    plan_.read_latest ? send(0, parts.size()) : parallel_for(parts.size(), send);
    channel.received = channel.sent + 1;
  }

  void send_band(const Channel& channel, const Box& band, std::byte* next) {
    for (std::size_t i = 0; i < channel.out.size(); ++i) {
      const Edges& out = channel.out[i];
      const Edges& in = channel.in[i];
      const Box part = out.proxels & band;
      if (part.empty()) continue;
      const Point receiver = in.proxels.begin + (part.begin - out.proxels.begin);
      compute({part, out.neighbour}, channel.sent, next + slot(receiver, in.neighbour), strides_);
    }
  }

  void compute(const Edges& edges, std::uint64_t from_generation, std::byte* messages,
               const std::array<std::size_t, 3>& message_strides) {
    kernel_({.box = edges.proxels,
             .proxels = frame(from_generation) +
                        offset_of(edges.proxels.begin - tile_.box.begin, strides_),
             .proxel_strides = strides_,
             .messages = messages,
             .message_strides = message_strides,
             .world = &plan_.world,
             .to = edges.neighbour,
             .step = tile_.counts.generation + from_generation});
  }

  void file(const Channel& channel, std::uint64_t generation, const std::byte* bundle) {
    std::byte* const proxels = frame(generation);
    for (const Edges& in : channel.in) {
      for_each_point(in.proxels, [&](Point proxel) {
        std::memcpy(proxels + slot(proxel, in.neighbour), bundle, plan_.message_size);
        bundle += plan_.message_size;
      });
    }
  }

  /// Where in a frame a proxel keeps the message from one neighbour.
  std::size_t slot(Point proxel, std::size_t neighbour) const {
    const std::size_t from_end = (plan_.world.offsets.size() - neighbour) * plan_.message_size;
    return offset_of(proxel - tile_.box.begin, strides_) + plan_.cell.size() - from_end;
  }

  /// The proxels with the messages of one generation. A new frame starts as any other, which has
  /// the states and whatever no channel delivers.
  Store& store_of(std::uint64_t generation) {
    if (plan_.read_latest) return tile_.cells;
    while (oldest_ + frames_.size() <= generation) {
      const bool spent = std::ranges::all_of(channels_, [&](const Channel& channel) {
        return channel.sent > oldest_ && channel.received >= oldest_;
      });
      if (spent) {
        std::ranges::rotate(frames_, frames_.begin() + 1);
        ++oldest_;
      } else {
        frames_.push_back(&more_frames_.emplace_front(tile_.cells.duplicate(arena_)));
      }
    }
    return *frames_[generation - oldest_];
  }

  std::byte* frame(std::uint64_t generation) { return store_of(generation).plane(0); }

  TileState& tile_;
  const Blueprint& plan_;
  std::function<MessageKernel> kernel_;
  std::vector<Channel> channels_;
  std::vector<Store*> frames_;            ///< From generation `oldest_` on.
  std::forward_list<Store> more_frames_;  ///< For when the tile's own two are not enough.
  Arena arena_;
  std::array<std::size_t, 3> strides_{};
  std::uint64_t oldest_ = 0;
  std::uint64_t limit_ = 0;
  Packed bundle_;
};

}  // namespace

Task<> pass_messages(TileState& tile, Member member, std::function<MessageKernel> kernel,
                     std::uint64_t steps) {
  Passing passing(tile, std::move(kernel));
  if (tile.plan.sync == Sync::global) {
    for (std::uint64_t generation = 1; generation < steps; ++generation) {
      co_await passing.run_to(generation);
      co_await member.barrier();
    }
  }
  co_await passing.run_to(steps);
  passing.finish(steps);
}

}  // namespace orrery::detail::lattice
