#include "window_exchange.hpp"

#include <map>
#include <memory>

namespace orrery::detail {

namespace {

/// So many events for one node do not wait for the end of the window.
constexpr std::size_t early_batch = 512;

constexpr std::uint64_t notice_operation = std::uint64_t{1} << 63U;
constexpr std::uint64_t batch_operation = notice_operation + 1;

Key key_of_notice_from(int node) {
  return {.operation = notice_operation, .source = static_cast<std::uint64_t>(node)};
}

/// A parcel travels as this, then its counts, bulletin and boxes if it has any, and its events.
struct ParcelHeader {
  double earliest = 0;
  double latest = 0;
  std::uint64_t extra_bytes = 0;
};

}  // namespace

WindowExchange::Arrival::Arrival(const Key& key, Parcel& parcel)
    : KeyedWaiter(key, keyed_handler<RawBytes>, "a timeline's events"), parcel_(parcel) {
  start();
}

void WindowExchange::Arrival::accept(Bytes bytes) {
  const auto header = decode<ParcelHeader>(bytes);
  bytes = bytes.subspan(sizeof header);
  parcel_.times = {header.earliest, header.latest};
  parcel_.counts.clear();
  parcel_.batch.boxes.clear();
  parcel_.bulletin.reset();
  if (header.extra_bytes > 0) {
    Reader reader(bytes);
    reader(parcel_.counts, parcel_.bulletin.emplace(), parcel_.batch.boxes);
  }
  bytes = bytes.subspan(header.extra_bytes);
  const auto* const events = reinterpret_cast<const Pending*>(bytes.data());
  parcel_.batch.events.assign(events, events + (bytes.size() / sizeof(Pending)));
}

Key WindowExchange::key_of_batches() const {
  return {.operation = batch_operation, .step = synchronisations_};
}

void WindowExchange::post(int node, const Key& key, const std::vector<BatchCount>& counts,
                          const EventBatch& batch) {
  const auto write_extras = [&](std::byte* out) {
    Writer writer(out, copy_buffers);
    writer(counts, bulletin_, batch.boxes);
    return (writer.size() + alignof(Pending) - 1) / alignof(Pending) * alignof(Pending);
  };
  const bool has_extras = !counts.empty() || !bulletin_.is_empty() || !batch.boxes.empty();
  const ParcelHeader header{times_.earliest, times_.latest, has_extras ? write_extras(nullptr) : 0};
  head_.resize(sizeof key + sizeof header + header.extra_bytes);
  encode(key, head_.data());
  encode(header, head_.data() + sizeof key);
  if (has_extras) write_extras(head_.data() + sizeof key + sizeof header);
  post_encoded({members_, static_cast<std::uint32_t>(node), node}, keyed_handler<RawBytes>,
               Pace::now, head_, std::as_bytes(std::span(batch.events)));
}

void WindowExchange::post_batches(std::size_t least_near, std::size_t least_far) {
  scheduler_.departures().hand_over(least_near, least_far, [&](int node, const EventBatch& batch) {
    post(node, key_of_batches(), {}, batch);
    counts_.push_back({node, 1});
  });
}

// A count goes on in the round that has the lowest digit of the distance that is left to it.
void WindowExchange::post_notices(int stride) {
  Departures& departures = scheduler_.departures();
  const int radix = departures.radix();
  for (int digit = 1; digit < radix && digit * stride < nodes_; ++digit) {
    std::map<int, std::uint32_t> merged;
    std::erase_if(counts_, [&](const BatchCount& count) {
      if ((count.node - node_ + nodes_) % nodes_ / stride % radix != digit) return false;
      merged[count.node] += count.batches;
      return true;
    });
    std::vector<BatchCount> counts;
    counts.reserve(merged.size());
    for (const auto& [node, batches] : merged) counts.push_back({node, batches});
    EventBatch& batch = departures.near(digit);  // Empty after the first round.
    post((node_ + (digit * stride)) % nodes_, key_of_notice_from(node_), counts, batch);
    batch.clear();
  }
}

void WindowExchange::take(const Parcel& parcel) {
  scheduler_.population().refresh();
  if (scheduler_.is_among_many()) [[unlikely]] {
    scheduler_.accept_as_home(parcel.batch);
  } else {
    scheduler_.accept(parcel.batch);
  }
}

void WindowExchange::pass_early_batches() {
  post_batches(early_batch, early_batch);
  if (scheduler_.causes() != nullptr) return;  // Those come with the synchronisation.
  while (!next_batch_ || next_batch_->await_ready()) {
    if (next_batch_) {
      next_batch_->await_resume();
      take(batch_);
      --batches_due_;
    }
    next_batch_.emplace(key_of_batches(), batch_);
  }
}

Task<double> WindowExchange::synchronise(bool failed) {
  // Even if this is cancelled: the arrival must not be left to wake it.
  const auto withdraw = [](std::optional<Arrival>* arrival) { arrival->reset(); };
  const std::unique_ptr<std::optional<Arrival>, decltype(withdraw)> guard(&next_batch_);
  times_ = {failed ? -never : scheduler_.earliest(), scheduler_.latest()};
  post_batches(SIZE_MAX, 1);
  const int radix = scheduler_.departures().radix();
  for (int stride = 1; stride < nodes_; stride *= radix) {
    post_notices(stride);
    scheduler_.file();
    for (int digit = 1; digit < radix && digit * stride < nodes_; ++digit) {
      Arrival arrival(key_of_notice_from((node_ + nodes_ - (digit * stride)) % nodes_), notice_);
      co_await arrival;
      times_.earliest = std::min(times_.earliest, notice_.times.earliest);
      times_.latest = std::max(times_.latest, notice_.times.latest);
      counts_.insert(counts_.end(), notice_.counts.begin(), notice_.counts.end());
      if (notice_.bulletin) bulletin_.merge(*notice_.bulletin);
      take(notice_);
    }
  }
  for (const BatchCount& own : counts_) batches_due_ += own.batches;
  counts_.clear();
  for (; batches_due_ > 0; --batches_due_) {
    if (!next_batch_) next_batch_.emplace(key_of_batches(), batch_);
    Arrival& arrival = *next_batch_;
    co_await arrival;
    take(batch_);
    next_batch_.reset();
  }
  ++synchronisations_;
  scheduler_.departures().forget();
  co_return times_.earliest;
}

}  // namespace orrery::detail
