#pragma once

// A simulation with one of each kind of part. It made the fixture of format 1, and so has to stay
// as it is.

#include <orrery/actor.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/lattice.hpp>
#include <orrery/runtime.hpp>
#include <orrery/timeline.hpp>

#include <bit>
#include <filesystem>
#include <map>
#include <set>

namespace world {

using orrery::Checkpoint;
using orrery::Index;
using orrery::Task;
using orrery::Transport;

/// The least subnormal, -1e-310, -0, the infinities, and a quiet and a signalling NaN.
inline constexpr std::array<std::uint64_t, 7> odd_doubles{
    0x0000000000000001, 0x800012688b70e62b, 0x8000000000000000, 0x7ff0000000000000,
    0xfff0000000000000, 0x7ff8000000c0ffee, 0x7ff0000000000123};

inline double odd_double(std::size_t i) {
  return std::bit_cast<double>(odd_doubles[i % odd_doubles.size()]);
}
inline std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  return (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15U;
}

enum class Mood : std::int8_t { low = -1, high = 1 };

struct Assortment {
  bool truth = false;
  char letter = 0;
  Mood mood = Mood::high;
  std::vector<std::int64_t> integers;
  std::uint64_t largest = 0;
  float single = 0;
  std::string text;
  std::optional<int> some;
  std::optional<int> none = 1;
  std::variant<int, std::string> either;
  std::map<std::string, std::vector<bool>> table;
  std::tuple<std::set<int>, std::array<short, 2>> tuple;
  std::complex<double> complex;
  std::chrono::milliseconds duration{};

  bool operator==(const Assortment&) const = default;
};

struct Tick {};
struct Gift {
  double odd = 0;
  std::vector<int> baggage;
};
struct Leave {};

/// Its hash depends on every event that it has had, and on their order. Many are simultaneous.
struct Trader {
  static constexpr Index count = 23;
  std::uint64_t hash = 0;

  void on(Tick tick, orrery::Event<Trader>& event) {
    hash = mixed(hash, event.rng()());
    event.after(1, tick);
    const Gift gift{odd_double(event.rng()()), std::vector<int>(event.rng().below(4), 5)};
    // Drawn apart, because compilers evaluate a call's arguments in different orders.
    const std::uint64_t target = event.rng().below(count);
    event.after(1 + static_cast<double>(event.rng().below(3)), target, gift);
  }
  void on(const Gift& gift, orrery::Event<Trader>& event) {
    hash = mixed(mixed(hash, bits_of(gift.odd) + gift.baggage.size()), event.sender().value_or(99));
  }
  void on(Leave /*leave*/, orrery::Event<Trader>& /*event*/) { orrery::stop(); }
};

struct Nudge {
  int hops = 0;
};

class Relay {
 public:
  explicit Relay(Index index) : random_(5, index) {}

  void link() {
    next_ = orrery::this_array<Relay>()[((orrery::this_index() * 3) + 1) % 7];
    all_ = orrery::this_array<Relay>();
    odd_ = odd_double(orrery::this_index());
  }
  void on(Nudge nudge) {
    total_ += random_();
    if (nudge.hops > 0) next_.send(Nudge{nudge.hops - 1});
  }
  std::uint64_t hash() const {
    return mixed(mixed(total_ + all_.size(), bits_of(odd_)),
                 orrery::this_index() + (nobody_ ? 1 : 0));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(next_, nobody_, all_, random_, odd_, total_);
  }

 private:
  orrery::Ref<Relay> next_;
  orrery::AnyRef nobody_;
  orrery::Array<Relay> all_;
  orrery::Random random_;
  double odd_ = 0;
  std::uint64_t total_ = 0;
};

struct Cell {
  std::uint8_t small = 0;
  double odd = 0;
};

struct World {
  orrery::Array<Trader> traders;
  orrery::Timeline<Trader> days;
  orrery::Array<Relay> relays;
  orrery::Lattice<Cell, int> field;
  Assortment values;

  static Task<World> make();
  Checkpoint checkpoint();
  /// Leaves elements that have moved, ended or been added, and messages in flight.
  Task<> first_half();
  /// Gives a line that depends on the whole state.
  Task<std::string> second_half();
};

/// The last line of a run that has nothing to do with checkpoints.
std::string expected();
/// That of one that saves half way.
Task<std::string> saving(std::filesystem::path directory);
/// That of one that resumes, or else why it cannot.
Task<std::string> resumed(std::filesystem::path directory);

std::string run(Task<std::string> (*root)(std::filesystem::path),
                const std::filesystem::path& directory, int nodes = 2,
                Transport transport = Transport::threads);

/// In order.
std::vector<std::string> names_in(const std::filesystem::path& directory);

}  // namespace world
