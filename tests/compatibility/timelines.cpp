// Arrays, their timelines, random streams, and checkpoints of them.

#include <orrery/orrery.hpp>

#include <array>
#include <limits>
#include <random>

#include "expect.hpp"

namespace {

using orrery::Index;
using orrery::Layout;
using orrery::Task;
using Path = std::filesystem::path;

int last_node() { return orrery::node_count() - 1; }

struct Add {
  int amount;
};
struct Where {};
struct PassOn {};

class Account {
 public:
  Account(Index index, const int& unit) : balance_(static_cast<int>(index) * unit) {
    expect(orrery::this_index() == index);
  }

  void on(Add add) { balance_ += add.amount; }
  int on(Where /*where*/) const { return orrery::this_node(); }
  void on(PassOn /*message*/) { orrery::this_array<Account>()[0].send<Add>(balance_); }

  int balance() const { return balance_; }
  Task<> multiply(int factor) {
    balance_ *= factor;
    co_return;
  }

 private:
  int balance_;
};

Task<> arrays() {
  static_assert(std::is_trivially_copyable_v<orrery::Array<Account>>);
  orrery::Array<Account> accounts;
  accounts = co_await orrery::spawn_array<Account>(10, 2);
  expect(accounts.size() == 10 && throws<std::out_of_range>([&] { return accounts[10]; }));
  expect(co_await accounts.reduce(&Account::balance, orrery::sum) == 90);

  accounts.broadcast(Add{1});
  accounts.broadcast<Add>(2);
  co_await accounts.for_each(&Account::multiply, 10);
  expect(co_await accounts.reduce(&Account::balance, orrery::minimum) == 30);
  expect(co_await accounts.reduce(&Account::balance, orrery::maximum) == 210);
  accounts[9].send(PassOn{});
  co_await orrery::quiescence();
  expect(co_await accounts.grow(2) == 10 && accounts.size() == 12);

  const auto digit = [](Account& account, int base) {
    return std::to_string(account.balance() / 10 % base);
  };
  const auto join = [](const std::string& left, const std::string& right) { return left + right; };
  const std::string digits = co_await accounts.reduce(digit, join, 10);
  expect(digits == "457913579122");
  co_await accounts.destroy();

  expect(orrery::Sum()(2, 3) == 5 && orrery::Minimum()(2, 3) == 2 && orrery::Maximum()(2, 3) == 3);
}

Task<int> home_of(Index index, Layout layout) {
  const auto accounts = co_await orrery::spawn_array<Account>(layout, 0);
  co_return co_await accounts[index].ask(Where{});
}

Task<> layouts() {
  const auto backwards = [](Index index, int nodes) {
    return nodes - 1 - (static_cast<int>(index) % nodes);
  };
  expect(Layout(24).size() == 24);
  expect(co_await home_of(23, Layout::block(24)) == last_node());
  expect(co_await home_of(5, Layout::cyclic(24)) == 5 % orrery::node_count());
  expect(co_await home_of(0, Layout::by(24, backwards)) == last_node());
  expect(co_await home_of(0, Layout::on(last_node(), 24)) == last_node());
}

void random_streams() {
  static_assert(std::uniform_random_bit_generator<orrery::Random>);
  static_assert(orrery::Random::min() == 0 && orrery::Random::max() == UINT64_MAX);
  // Random123's known answer for Philox4x64-10 of a zero counter under a zero key.
  const std::array<orrery::Random::result_type, 4> words{0x16554d9eca36314c, 0xdb20fe9d672d0fdc,
                                                         0xd7e772cee186176b, 0x7e68b68aec7ba23b};
  orrery::Random stream(0, 0);
  for (const std::uint64_t word : words) expect(stream() == word);

  const auto uniform = [&](int i) { return static_cast<double>(words.at(i) >> 11) * 0x1p-53; };
  const auto fresh = [] { return orrery::Random(0, 0, 0); };
  expect(fresh().uniform() == uniform(0) && fresh().uniform(2, 6) == 2 + (4 * uniform(0)));
  expect(fresh().chance(0.09) && !fresh().chance(0.08) && fresh().below(1000) == 87);
  expect(is_near(fresh().exponential(), -std::log(uniform(0))));
  expect(is_near(fresh().exponential(3), -3 * std::log(uniform(0))));
  // The first pair lies outside the unit circle.
  const double x = (2 * uniform(2)) - 1;
  const double square = (x * x) + std::pow((2 * uniform(3)) - 1, 2);
  const double normal = x * std::sqrt(-2 * std::log(square) / square);
  expect(is_near(fresh().normal(), normal) && is_near(fresh().normal(1, 2), 1 + (2 * normal)));
}

constexpr std::uint64_t seed = 9;

struct Note {
  std::string text;
};
struct Fan {};
struct Leave {};
struct Hasty {};

struct Scribe {
  void on(const Note& note, orrery::Event<Scribe>& event) {
    expect(event.index() == orrery::this_index());
    expect(event.rng()() == orrery::Random(seed, event.index(), handled++)());
    diary += note.text + (event.sender() ? std::to_string(*event.sender()) : "") + "@" +
             std::to_string(static_cast<int>(event.now())) + " ";
  }
  void on(Fan /*fan*/, orrery::Event<Scribe>& event) {
    ++handled;
    event.at(5, 0, Note{"a"});
    event.after(4, 0, Note{"b"});
    event.at(2, Note{"c"});
    event.after(2, Note{"d"});
  }
  void on(Leave /*leave*/, orrery::Event<Scribe>& /*event*/) { orrery::stop(); }
  void on(Hasty /*hasty*/, orrery::Event<Scribe>& event) { event.after(0.5, 1, Fan{}); }
  int on(Where /*where*/) const { return orrery::this_node(); }
  std::string read() const { return diary; }

  std::string diary;
  std::uint64_t handled = 0;
};

static_assert(orrery::Serializable<Scribe> && !orrery::Serializable<Account>);

Task<> expect_diaries(orrery::Array<Scribe> scribes) {
  const std::string diaries = co_await scribes.reduce(&Scribe::read, orrery::sum);
  expect(diaries == "c0@2 d0@3 a0@5 b0@5 a1@5 b1@5 a2@5 b2@5 x@5 c1@2 d1@3 c2@2 d2@3 ");
}

Task<> run_and_save(Path folder) {
  const auto scribes = co_await orrery::spawn_array<Scribe>(3);
  orrery::Timeline time(scribes, {.lookahead = 1, .seed = seed});
  time.schedule(5, 0, Note{"x"});
  time.schedule_all(1, Fan{});
  const orrery::TimelineReport report = co_await time.run_until(3);
  expect(time.now() == 3 && report.events == 6 && report.next == 3);
  expect(report.dropped == 0 && report.windows > 0);

  const auto others = co_await orrery::spawn_array<Scribe>(4);
  std::tuple<std::string, orrery::Ref<Scribe>> favourite("third", others[2]);
  orrery::Checkpoint checkpoint("scribes");
  checkpoint.add<Note, Fan>("time", time);
  checkpoint.add("others", others);
  checkpoint.add_variable("favourite", favourite);
  checkpoint.require("ink", "blue");
  expect(!orrery::has_checkpoint(folder));
  co_await checkpoint.save(folder);
  expect(orrery::has_checkpoint(folder));

  co_await time.migrate(0, last_node());
  expect(co_await scribes[0].ask(Where{}) == last_node());
  const std::array<orrery::Migration, 2> moves{{{.index = 1, .node = 0}, {.index = 2, .node = 0}}};
  co_await time.migrate(moves);
  expect(co_await scribes[2].ask(Where{}) == 0);
  expect(co_await time.balance() <= 3);
  const orrery::TimelineReport rest = co_await time.run();
  expect(time.now() == 5 && rest.events == 10);
  expect(rest.next == std::numeric_limits<double>::infinity());
  co_await expect_diaries(scribes);
}

Task<> restore_and_run(Path folder) {
  const auto scribes = co_await orrery::spawn_array<Scribe>(Layout::cyclic(3));
  const orrery::TimelineOptions options{
      .lookahead = 1, .seed = seed, .load = orrery::LoadMeasure::time};
  orrery::Timeline<Scribe> time(scribes, options);
  const auto others = co_await orrery::spawn_array<Scribe>(3);
  std::tuple<std::string, orrery::Ref<Scribe>> favourite;

  orrery::Checkpoint refused("scribes");
  refused.require("ink", "red");
  expect(co_await ends_in<orrery::CheckpointError>(refused.restore(folder)));

  orrery::Checkpoint checkpoint("scribes");
  checkpoint.add<Note, Fan, Leave>("time", time);
  checkpoint.add("others", others);
  checkpoint.add_variable("favourite", favourite);
  co_await checkpoint.restore(folder);
  expect(time.now() == 3 && others.size() == 4);
  expect(std::get<0>(favourite) == "third" && std::get<1>(favourite) == others[2]);
  co_await time.run();
  co_await expect_diaries(scribes);

  time.schedule(6, 2, Leave{});
  time.schedule(7, 2, Fan{});
  const orrery::TimelineReport report = co_await time.run();
  expect(report.events == 1 && report.dropped == 1);
  time.schedule(8, 0, Hasty{});
  expect(co_await ends_in<orrery::ActorError>(time.run()));
  expect(orrery::TimelineOptions().load == orrery::LoadMeasure::events);
}

Task<> everything() {
  co_await arrays();
  co_await layouts();
  random_streams();
  const Path folder = fresh_folder() / "saved";
  co_await run_and_save(folder);
  co_await restore_and_run(folder);
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, everything); }
