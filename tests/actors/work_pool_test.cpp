#include <malloc.h>

#include <orrery/random.hpp>
#include <orrery/shuffle.hpp>
#include <orrery/timer.hpp>
#include <orrery/when_all.hpp>
#include <orrery/work_pool.hpp>

#include <numeric>
#include <set>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;

/// A tree of very uneven branches, whose steps take time on the switch too.
struct Twig {
  std::uint64_t name = 1;
  int depth = 0;

  std::vector<Twig> children() const {
    charge(3us);
    Random random(7, name);
    const int count = depth == 0 ? 60 : (depth < 40 && random.chance(0.34) ? 3 : 0);
    std::vector<Twig> all(count);
    for (Twig& child : all) child = {random(), depth + 1};
    return all;
  }
};

/// Neither associative nor commutative.
std::uint64_t stir(std::uint64_t left, std::uint64_t right) {
  return ((left ^ left >> 31U) * 0x9e3779b97f4a7c15U) + right;
}

/// With a divisor, it throws for the names that are multiples of that.
std::uint64_t visit(const Twig& twig, Children<Twig>& children, std::uint64_t divisor) {
  if (divisor != 0 && twig.name % divisor == 0) throw std::range_error(std::to_string(twig.name));
  for (const Twig& child : twig.children()) children.add(child);
  return twig.name;
}

std::uint64_t visit_all(const Twig& twig, std::uint64_t divisor) {
  if (divisor != 0 && twig.name % divisor == 0) throw std::range_error(std::to_string(twig.name));
  std::uint64_t total = twig.name;
  for (const Twig& child : twig.children()) total = stir(total, visit_all(child, divisor));
  return total;
}

/// What it does last depends on what it has learnt first.
Recursion<Twig, std::uint64_t> ponder(Twig twig) {
  const std::vector<std::uint64_t> results = co_await recurse_over(twig.children());
  const std::uint64_t total = std::accumulate(results.begin(), results.end(), twig.name, stir);
  if (results.empty() || twig.depth > 30 || total % 4 != 0) co_return total;
  const auto [first, second] = co_await recurse(Twig{total, 35}, Twig{total + 1, 35});
  co_return stir(first, second);
}

std::uint64_t ponder_alone(const Twig& twig) {
  const std::vector<Twig> children = twig.children();
  std::uint64_t total = twig.name;
  for (const Twig& child : children) total = stir(total, ponder_alone(child));
  if (children.empty() || twig.depth > 30 || total % 4 != 0) return total;
  return stir(ponder_alone({total, 35}), ponder_alone({total + 1, 35}));
}

Task<> compare_with_recursion() {
  const auto [explored, pondered] =
      co_await when_all(explore(Twig{}, visit, stir, 0), divide_and_conquer(Twig{}, ponder));
  CHECK(explored == visit_all({}, 0));
  CHECK(pondered == ponder_alone({}));
  const ActorError error = co_await test::error_of(explore(Twig{}, visit, stir, 499));
  CHECK_THROWS_WITH(visit_all({}, 499), error.text());
}

using Words = std::vector<std::string>;

Recursion<Words, Words> merge_sort(Words words) {
  if (words.size() < 2) co_return words;
  const auto middle = words.begin() + (std::ssize(words) / 2);
  const auto [left, right] =
      co_await recurse(Words(words.begin(), middle), Words(middle, words.end()));
  std::ranges::merge(left, right, words.begin());
  co_return words;
}

Recursion<int, bool> is_winning(int matches) {
  if (matches < 0) throw std::domain_error("too few matches");
  std::vector<int> moves;
  for (int taken = 1; taken <= std::min(3, matches); ++taken) moves.push_back(matches - taken);
  const std::vector<bool> theirs = co_await recurse_over(moves);
  co_return std::ranges::count(theirs, false) > 0;
}

/// A full binary tree.
int split(int height, Children<int>& children) {
  charge(10us);
  for (int i = 0; height > 0 && i < 2; ++i) children.add(height - 1);
  return 1;
}

/// The root's first branch is a long way to an exception, and its others never end.
int lead_astray(int way, Children<int>& children) {
  charge(10us);
  if (way == 5000) throw std::runtime_error("found");
  children.add(way >= 0 ? way + 1 : way);
  for (int i = 0; way == 0 && i < 8; ++i) children.add(-1);
  return 0;
}

std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

}  // namespace

TEST_CASE("a pool gives a plain recursion's bits, and its first exception", "[everywhere]") {
  test::run_everywhere(compare_with_recursion);
}

TEST_CASE("the order of delivery changes neither") {
  run_shuffled({.nodes = GENERATE(2, 5, 19)}, 8, compare_with_recursion);
}

TEST_CASE("items and results may be any message", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    Words words(500);
    Random random(1, 2);
    for (std::string& word : words) word = std::string(20, 'a') + std::to_string(random());
    const Words sorted = co_await divide_and_conquer(words, merge_sort);
    std::ranges::sort(words);
    CHECK(sorted == words);

    // In this game of Nim, the multiples of four are lost.
    const auto [twelve, thirteen] =
        co_await when_all(divide_and_conquer(12, is_winning), divide_and_conquer(13, is_winning));
    CHECK((!twelve && thirteen));
    const ActorError error = co_await test::error_of(divide_and_conquer(-1, is_winning));
    CHECK(error.text() == "too few matches");
  });
}

TEST_CASE("endless branches keep no exception from the caller, and end with a cancelled task") {
  test::run_everywhere([]() -> Task<> {
    const ActorError error = co_await test::error_of(explore(0, lead_astray, sum));
    CHECK(error.text() == "found");
    const Task<std::int64_t> endless = explore(60, split, sum);
    co_await sleep_for(1ms);
    CHECK(!endless.done());
  });
}

TEST_CASE("on the switch, a search that charges nothing lets a timer end it") {
  Runtime({.nodes = GENERATE(1, 5), .transport = Transport::emulated_switch}).run([]() -> Task<> {
    const auto branch = [](int item, Children<int>& children) {
      for (int i = 0; item > 0 && i < 2; ++i) children.add(item - 1);
      return 1;
    };
    const Task<std::int64_t> endless = explore(60, branch, sum);
    co_await sleep_for(1ms);
    CHECK(!endless.done());
  });
}

TEST_CASE("the work spreads over many nodes") {
  const int nodes = GENERATE(3, 64);
  Runtime runtime({.nodes = nodes, .transport = Transport::emulated_switch});
  CHECK(runtime.run([] { return explore(16, split, sum); }) == (1 << 17) - 1);
  CHECK(runtime.switch_report()->virtual_seconds < 1.15 * 10e-6 * (1 << 17) / nodes);
}

TEST_CASE("memory goes with the depth of a tree, and the call stack does not") {
  Runtime runtime({.nodes = 5, .transport = Transport::emulated_switch});
  const auto measure = [](int height, Children<int>& children) {
    split(height, children);
    return height == 8 ? heap_in_use() : 0;
  };
  const std::size_t before = heap_in_use();
  CHECK(runtime.run([&] { return explore(19, measure, maximum); }) < before + 200'000);

  const auto descend = [](int height, Children<int>& children) {
    if (height > 0) children.add(height - 1);
    return 1;
  };
  CHECK(runtime.run([&] { return explore(999'999, descend, sum); }) == 1'000'000);
}
