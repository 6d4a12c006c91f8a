// A container that has travelled is compared with the one that stayed, now and after further use.

#include <orrery/detail/codec.hpp>

#include <boost/unordered/unordered_flat_set.hpp>
#include <boost/unordered_map.hpp>
// A program may include cereal's own ways with these, which must not take the place of ours.
#include <cereal/types/queue.hpp>
#include <cereal/types/unordered_map.hpp>

#include <functional>
#include <random>
#include <sstream>

#include "support/catch.hpp"

namespace {

using namespace orrery::detail;

template <class T>
T travelled(const T& value) {
  return decode<T>(encoded(value));
}

template <class Table>
void change_at_random(Table& table, std::mt19937 random, unsigned changes) {
  for (unsigned i = 0; i < changes; ++i) {
    typename Table::key_type key{};
    if constexpr (std::same_as<decltype(key), std::string>) {
      key = std::to_string(random() % (changes / 2 + 3));
    } else {
      key = static_cast<int>(random() % (3 * changes));
    }
    if (random() % 5 == 0) {
      table.erase(key);
    } else if constexpr (requires { typename Table::mapped_type; }) {
      table.emplace(key, i);
    } else {
      table.insert(key);
    }
  }
}

template <class Table>
void check_travels_in_order() {
  const std::vector<std::function<void(Table&)>> treatments{
      [](Table& /*table*/) {},
      [](Table& table) { table.clear(); },
      [](Table& table) { table.rehash(0); },
      [](Table& table) { table.reserve(1000); },
      [](Table& table) {
        if (table.size() > 20) table.max_load_factor(0.125F);
      },
      [](Table& table) {
        table.max_load_factor(3);
        table.rehash(0);
        change_at_random(table, std::mt19937(1), 4);
      }};
  for (std::size_t treatment = 0; treatment < treatments.size(); ++treatment) {
    for (const unsigned changes : {0U, 1U, 2U, 9U, 17U, 18U, 40U, 700U}) {
      INFO("treatment " << treatment << " after " << changes << " changes");
      Table stayed;
      change_at_random(stayed, std::mt19937(changes), changes);
      treatments[treatment](stayed);
      Table moved = travelled(stayed);
      for (const unsigned further : {0U, 1U, 5U, 30U, 2000U}) {
        change_at_random(stayed, std::mt19937(further), further);
        change_at_random(moved, std::mt19937(further), further);
        REQUIRE(moved.bucket_count() == stayed.bucket_count());
        REQUIRE(std::ranges::equal(moved, stayed));
      }
    }
  }
}

TEST_CASE("a hash table keeps its order, and grows as the one that stayed") {
  check_travels_in_order<std::unordered_set<int>>();
  check_travels_in_order<std::unordered_map<std::string, unsigned>>();
  check_travels_in_order<std::unordered_multiset<int>>();
  check_travels_in_order<std::unordered_multimap<std::string, unsigned>>();
}

struct SeededHash {
  std::size_t operator()(int key) const { return key * seed; }
  std::size_t seed = 1;
};

struct Job {
  int priority = 0;
  std::string name;
  bool operator==(const Job&) const = default;
};

struct ByPriority {
  bool operator()(const Job& one, const Job& other) const {
    return sign * one.priority < sign * other.priority;
  }
  int sign = 1;
};

struct Workshop {
  std::unordered_map<int, std::unordered_set<int>> contacts;
  std::unordered_set<int, SeededHash> seeded;
  std::queue<Job> queue;
  std::stack<int, std::vector<int>> stack;
  std::priority_queue<Job, std::vector<Job>, ByPriority> urgent;
  std::vector<std::priority_queue<int>> heaps;
};

TEST_CASE("nested tables, queues, stacks and heaps arrive as they were, ties included") {
  Workshop stayed{.seeded = decltype(Workshop::seeded)(0, SeededHash{7919}),
                  .urgent = decltype(Workshop::urgent)(ByPriority{-1})};
  stayed.heaps.resize(2);
  for (int i = 0; i < 200; ++i) {
    stayed.contacts[i * 37 % 23].insert(i * 101 % 997);
    stayed.seeded.insert(i * i);
    stayed.queue.push({i, std::to_string(i)});
    stayed.stack.push(i);
    stayed.urgent.push({i % 3, std::to_string(i)});
    stayed.heaps[1].push(i * 37 % 200);
    if (i % 7 == 6) stayed.urgent.pop();
  }
  Workshop moved = travelled(stayed);

  CHECK(std::ranges::equal(moved.contacts, stayed.contacts, [](const auto& one, const auto& other) {
    return one.first == other.first && std::ranges::equal(one.second, other.second);
  }));
  CHECK(std::ranges::equal(moved.seeded, stayed.seeded));
  CHECK((moved.queue == stayed.queue));
  CHECK((moved.stack == stayed.stack));
  CHECK((moved.heaps[0].empty() && moved.heaps[1].top() == 199));
  REQUIRE(moved.urgent.size() == stayed.urgent.size());
  for (; !stayed.urgent.empty(); stayed.urgent.pop(), moved.urgent.pop()) {
    REQUIRE(moved.urgent.top().name == stayed.urgent.top().name);
  }
}

TEST_CASE("a hash table that was stored without its buckets is read") {
  const std::unordered_map<std::string, int> table{{"ash", 1}, {"elm", 2}, {"oak", 3}};
  std::ostringstream stored;
  cereal::BinaryOutputArchive{stored}(table);
  CHECK((decode<std::unordered_map<std::string, int>>(std::as_bytes(std::span(stored.view()))) ==
         table));
}

template <class T>
struct Holding {
  int number = 0;
  T member;
};

template <class T>
constexpr bool is_refused_anywhere(Travel why) {
  return travel_of<T>() == why && travel_of<Holding<T>>() == why &&
         travel_of<Holding<Holding<T>>>() == why &&
         travel_of<Holding<std::variant<int, T>>>() == why &&
         travel_of<Holding<std::optional<T>>>() == why &&
         travel_of<std::queue<Holding<std::pair<int, T>>>>() == why &&
         travel_of<std::unordered_map<int, std::array<T, 2>>>() == why;
}

static_assert(is_refused_anywhere<const char*>(Travel::pointer));
static_assert(is_refused_anywhere<std::vector<int>::iterator>(Travel::pointer));
static_assert(is_refused_anywhere<std::vector<bool>::const_reverse_iterator>(Travel::pointer));
static_assert(is_refused_anywhere<std::unordered_map<int, int>::iterator>(Travel::pointer));
static_assert(is_refused_anywhere<std::span<int>>(Travel::pointer));
static_assert(is_refused_anywhere<std::ranges::subrange<int*>>(Travel::pointer));
static_assert(is_refused_anywhere<std::ranges::take_view<std::string_view>>(Travel::pointer));
static_assert(is_refused_anywhere<std::error_code>(Travel::pointer));
static_assert(is_refused_anywhere<boost::unordered_map<int, int>>(Travel::unordered));
static_assert(is_refused_anywhere<boost::unordered_flat_set<int>>(Travel::unordered));
static_assert(travel_of<std::priority_queue<int, std::vector<int>, bool (*)(int, int)>>() ==
              Travel::pointer);

}  // namespace
