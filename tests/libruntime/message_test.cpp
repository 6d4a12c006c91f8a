#include <orrery/actor.hpp>

#include <bit>
#include <limits>
#include <numeric>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using detail::Travel;
using detail::travel_of;
using test::last_node;
using test::run_everywhere;

struct Echo {
  template <class M>
  M on(M message) const {
    return message;
  }
};

class Fraction {
 public:
  Fraction() = default;
  Fraction(int above, int below) : above_(above), below_(std::to_string(below)) {}
  bool operator==(const Fraction&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(above_, below_);
  }

 private:
  int above_ = 0;
  std::string below_;
};

enum class Colour : char { red, green };

struct Point {
  float x = 0;
  short raw[3] = {};
  bool operator==(const Point&) const = default;
};

struct Tree {
  std::string label;
  std::vector<Tree> children;
  bool operator==(const Tree&) const = default;
};

struct Everything {
  std::map<std::string, std::vector<std::optional<double>>> nested;
  std::variant<std::monostate, int, std::string, Tree> choice;
  std::optional<std::string> maybe;
  std::complex<double> complex;
  std::array<std::string, 2> array;
  std::vector<Point> points;
  std::vector<bool> bits;
  std::unordered_set<int> set;
  std::tuple<Colour, std::pair<int, std::list<int>>> tuple;
  std::vector<Ref<Echo>> refs;
  Fraction fraction;
  std::chrono::milliseconds duration{};
  bool operator==(const Everything&) const = default;
};

struct Pointing {
  int raw[40];
  std::optional<const char*> text;
};
struct Mixed {
  std::string name;
  double position[3];
};
struct Viewing {
  std::string_view text;
};
struct Deep {
  std::map<int, std::vector<Mixed>> inside;
};
struct Plain {
  std::complex<float> value;
  std::optional<int> maybe;
  Ref<Echo> ref;
  Point point;
};
static_assert(travel_of<Plain>() == Travel::bitwise);
static_assert(travel_of<Everything>() == Travel::encoded);
static_assert(travel_of<Pointing>() == Travel::pointer);
static_assert(travel_of<Viewing>() == Travel::pointer);
static_assert(travel_of<std::variant<int, std::span<int>>>() == Travel::pointer);
static_assert(travel_of<Mixed>() == Travel::c_array);
static_assert(travel_of<Deep>() == Travel::c_array);
static_assert(travel_of<std::unique_ptr<int>>() == Travel::opaque);
static_assert(travel_of<std::function<void()>>() == Travel::opaque);

Everything everything(Ref<Echo> echo) {
  return {.nested = {{"a", {1.5, std::nullopt}}, {"", {}}},
          .choice = Tree{"root", {{"left", {}}, {"right", {{"leaf", {}}}}}},
          .maybe = std::string("a\0b", 3),
          .complex = {1, -2},
          .array = {"x", std::string(300, 'y')},
          .points = {{1, {2, 3, 4}}, {5, {6, 7, 8}}},
          .bits = {true, false, true},
          .set = {3, 1, 4},
          .tuple = {Colour::green, {1, {2, 3}}},
          .refs = {echo, {}},
          .fraction = {22, 7},
          .duration = std::chrono::milliseconds(40)};
}

TEST_CASE("containers, variants, refs and classes with a serialize member arrive whole",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Echo> echo = spawn<Echo>(last_node());
    const Everything sent = everything(echo);
    const Everything back = co_await echo.ask(sent);
    CHECK(back == sent);
  });
}

TEST_CASE("floats arrive bit for bit", "[everywhere]") {
  static constexpr std::array<std::uint64_t, 7> patterns{std::bit_cast<std::uint64_t>(1e-310),
                                                         1,
                                                         0x8000000000000000,
                                                         0x7ff0000000000000,
                                                         0xfff0000000000000,
                                                         0x7ff8000000abcdef,
                                                         0x7ff0000000000001};
  run_everywhere([]() -> Task<> {
    const Ref<Echo> echo = spawn<Echo>(last_node());
    for (const std::uint64_t bits : patterns) {
      const double alone = co_await echo.ask(std::bit_cast<double>(bits));
      const std::list<double> listed(1, std::bit_cast<double>(bits));
      const std::list<double> back = co_await echo.ask(listed);
      CHECK(std::bit_cast<std::uint64_t>(alone) == bits);
      CHECK(std::bit_cast<std::uint64_t>(back.front()) == bits);
    }
  });
}

TEST_CASE("messages of every size around a boundary arrive", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Echo> echo = spawn<Echo>(last_node());
    for (const std::size_t boundary : std::array<std::size_t, 4>{32, 1000, 65'519, 1U << 20U}) {
      for (std::size_t size = boundary - 1; size <= boundary + 1; ++size) {
        std::vector<std::uint8_t> sent(size);
        std::iota(sent.begin(), sent.end(), static_cast<std::uint8_t>(size));
        const std::vector<std::uint8_t> back = co_await echo.ask(sent);
        CHECK((back == sent));
      }
    }
  });
}

struct Parcel {
  std::string label;
  Buffer<int> numbers;
};

TEST_CASE("a buffer goes with an rvalue, and is copied from an lvalue", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Echo> echo = spawn<Echo>(last_node());
    Parcel parcel{"label", make_buffer<int>(100'000)};
    std::iota(parcel.numbers.begin(), parcel.numbers.end(), 0);
    const Parcel copy = co_await echo.ask(parcel);
    CHECK(std::ranges::equal(copy.numbers, parcel.numbers));
    CHECK(copy.numbers.data() != parcel.numbers.data());
    const Parcel moved = co_await echo.ask<Parcel>("label", std::move(parcel.numbers));
    CHECK(std::ranges::equal(moved.numbers, copy.numbers));
  });
}

/// Elements that neither divide a part of a long vector nor fit in one.
struct Cargo {
  bool operator==(const Cargo&) const = default;

  std::vector<std::array<char, 3>> narrow;
  std::string label;
  std::vector<std::vector<int>> rows;
  std::vector<std::array<int, 10'000>> wide;
};

Cargo cargo_number(int number) {
  Cargo cargo{std::vector<std::array<char, 3>>(30'001), std::to_string(number)};
  for (std::size_t i = 0; i < cargo.narrow.size(); ++i) {
    cargo.narrow[i][i % 3] = static_cast<char>(i + number);
  }
  for (const int length : {16'383, 16'384, 0, 400'000}) {
    std::vector<int>& row = cargo.rows.emplace_back(length);
    std::iota(row.begin(), row.end(), number);
  }
  cargo.wide.resize(3);
  for (auto& element : cargo.wide) element.fill(++number);
  return cargo;
}

struct Depot {
  Task<Cargo> on(Cargo cargo) const {
    co_await sleep_for(std::chrono::milliseconds(1));  // So that the next waits in the mailbox.
    co_return cargo;
  }
  Cargo on(int /*ask*/) const { return first; }

  Cargo first;
};

TEST_CASE("long vectors arrive whole, as arguments, from a mailbox and as answers",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Cargo first = cargo_number(0);
    const Ref<Depot> depot = spawn<Depot>(last_node(), first);
    std::vector<Task<Cargo>> answers;
    for (int number = 1; number <= 3; ++number) {
      const Cargo cargo = cargo_number(number);
      answers.push_back(depot.ask(cargo));
    }
    answers.push_back(depot.ask(0));
    for (int number = 1; number <= 4; ++number) {
      const Cargo back = co_await answers[number - 1];
      const bool is_whole = back == cargo_number(number % 4);
      CHECK(is_whole);
    }
  });
}

/// It is read as another type than it is written as.
struct Letters {
  std::string text;

  template <class Archive>
  void serialize(Archive& archive) {
    if constexpr (Archive::is_loading::value) {
      archive(text);
    } else {
      archive(std::vector<char>(text.begin(), text.end()));
    }
  }
};

struct Envelope {
  std::vector<int> numbers;
  Letters letters;
};

struct LetterCounter {
  std::size_t on(const Envelope& envelope) const {
    return envelope.numbers.size() + std::ranges::count(envelope.letters.text, 'a');
  }
};

TEST_CASE("a long vector stays in a message that has a codec of its own", "[everywhere]") {
  STATIC_REQUIRE(detail::CodedByUs::holds<Cargo>());
  run_everywhere([]() -> Task<> {
    const Envelope envelope{std::vector<int>(50'000), {std::string(100'000, 'a')}};
    const std::size_t count = co_await spawn<LetterCounter>(last_node()).ask(envelope);
    CHECK(count == 150'000);
  });
}

TEST_CASE("a tuple of plain values has the bytes that an archive gives it") {
  const std::tuple<char, double, AnyRef> plain('x', 0.25, AnyRef());
  std::vector<std::byte> archived(detail::encode(plain, nullptr));
  detail::Writer measure(nullptr, detail::copy_buffers);
  measure(plain);
  REQUIRE(measure.size() == archived.size());
  detail::Writer(archived.data(), detail::copy_buffers)(plain);
  CHECK(detail::encoded(plain) == archived);

  using Tuple = std::remove_const_t<decltype(plain)>;
  CHECK(std::get<double>(detail::decode<Tuple>(archived)) == 0.25);
  archived.pop_back();
  CHECK_THROWS(detail::decode<Tuple>(archived));
}

TEST_CASE("between the nodes of a host a buffer is not copied") {
  const Transport transport = GENERATE(Transport::threads, Transport::shm);
  Runtime({.nodes = 2, .transport = transport}).run([]() -> Task<> {
    for (int node = 0; node < 2; ++node) {
      Buffer<double> buffer = make_buffer<double>(1000);
      const double* const memory = buffer.data();
      const Buffer<double> back = co_await spawn<Echo>(node).ask(std::move(buffer));
      CHECK(back.data() == memory);
    }
  });
}

}  // namespace
