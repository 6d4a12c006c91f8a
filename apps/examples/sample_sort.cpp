// Sorts keys that are scattered over a group, so that each member ends with one range of them.

#include <orrery/orrery.hpp>

#include <algorithm>
#include <iostream>
#include <random>
#include <utility>
#include <vector>

constexpr int members = 5;
constexpr std::size_t keys_each = 20'000;
constexpr std::size_t samples_each = 32;

using Keys = std::vector<unsigned>;

struct Range {
  std::size_t start;  // In the sorted whole.
  std::size_t count;
  unsigned least;
  unsigned greatest;
};

Keys merged(const Keys& left, const Keys& right) {
  Keys both(left.size() + right.size());
  std::ranges::merge(left, right, both.begin());
  return both;
}

class Sorter {
 public:
  explicit Sorter(orrery::Index rank) : keys_(keys_each) {
    std::minstd_rand random(rank + 1);
    for (unsigned& key : keys_) key = static_cast<unsigned>(random() % 1'000'000);
  }

  orrery::Task<Range> sort(orrery::Member me) {
    std::ranges::sort(keys_);
    Keys own_samples;
    for (std::size_t i = 0; i < samples_each; ++i) {
      own_samples.push_back(keys_[i * keys_.size() / samples_each]);
    }
    const Keys samples = co_await me.all_reduce(own_samples, merged);

    std::vector<Keys> buckets;
    auto first = keys_.begin();
    for (int next = 1; next < me.size(); ++next) {
      const auto last = std::ranges::lower_bound(keys_, samples[next * samples_each]);
      buckets.emplace_back(std::exchange(first, last), last);
    }
    buckets.emplace_back(first, keys_.end());
    buckets = co_await me.complete_exchange(std::move(buckets));

    keys_.clear();
    for (const Keys& bucket : buckets) keys_ = merged(keys_, bucket);
    const std::size_t end = co_await me.scan(keys_.size(), orrery::sum);
    co_return Range{end - keys_.size(), keys_.size(), keys_.front(), keys_.back()};
  }

 private:
  Keys keys_;
};

orrery::Task<> sort_keys() {
  const auto group = co_await orrery::spawn_group<Sorter>(members);
  const auto ranges = co_await group.run(&Sorter::sort);
  for (const Range& range : ranges) {
    std::cout << range.count << " keys from position " << range.start << ": " << range.least
              << " to " << range.greatest << '\n';
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, sort_keys); }
