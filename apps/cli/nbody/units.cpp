#include "cli/nbody/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include <orrery/io/table_syntax.hpp>

namespace nbody {
namespace {

struct Unit {
  double size;  ///< In SI.
  std::vector<std::string_view> spellings;
};

constexpr double au = 149'597'870'700;
constexpr double parsec = 3.085677581491367e16;
constexpr double year = 365.25 * 86'400;

// Of masses the size is G M, which for the Sun and planets is known far better than either factor.
const Unit masses[] = {{6.6743e-11, {"kg", "kilogram", "kilograms"}},
                       {6.6743e-14, {"g", "gram", "grams"}},
                       {1.32712440018e20,
                        {"msun", "sun", "msol", "msolar", "solar", "solarmass", "solarmasses",
                         "solmass", "mo", "m☉", "m⊙", "modot"}},
                       {3.986004355e14, {"mearth", "earthmass", "earthmasses", "m⊕"}},
                       {1.26686534e17, {"mjup", "mjupiter", "jupitermass", "jupitermasses"}}};
const Unit lengths[] = {{0.01, {"cm"}},
                        {1, {"m", "meter", "meters", "metre", "metres"}},
                        {1e3, {"km"}},
                        {6.957e8, {"rsun", "r☉", "r⊙"}},
                        {au, {"au"}},
                        {299'792'458 * year, {"ly"}},
                        {parsec, {"pc", "parsec", "parsecs"}},
                        {1e3 * parsec, {"kpc"}},
                        {1e6 * parsec, {"mpc"}}};
const Unit times[] = {{1, {"s", "sec", "second"}},    {3600, {"h", "hr", "hour"}},
                      {86'400, {"day", "d", "days"}}, {year, {"yr", "y", "year", "years"}},
                      {1e3 * year, {"kyr"}},          {1e6 * year, {"myr"}},
                      {1e9 * year, {"gyr"}}};

/// `km / s`, `km per s` and `km s^-1` all give `kms`.
std::string spelling_of(const std::string& unit) {
  std::string spelling;
  for (const std::string& word : orrery::io::words_of(unit)) {
    if (word != "per") spelling += word;
  }
  for (const std::string_view power : {"⁻¹", "1"}) {
    if (spelling.ends_with(power)) spelling.resize(spelling.size() - power.size());
  }
  return spelling;
}

const Unit* find(std::span<const Unit> units, std::string_view spelling) {
  const auto found = std::ranges::find_if(
      units, [&](const Unit& unit) { return std::ranges::count(unit.spellings, spelling) != 0; });
  return found == units.end() ? nullptr : &*found;
}

struct Speed {
  const Unit* length = nullptr;
  const Unit* time = nullptr;
};

Speed speed_of(const std::string& unit) {
  const std::string spelling = spelling_of(unit);
  for (std::size_t cut = 1; cut < spelling.size(); ++cut) {
    const Speed speed{find(lengths, spelling.substr(0, cut)), find(times, spelling.substr(cut))};
    if (speed.length != nullptr && speed.time != nullptr) return speed;
  }
  return {};
}

}  // namespace

std::optional<double> Units::gravity() const {
  const Unit* const heavy = find(masses, spelling_of(mass));
  const Unit* const far = find(lengths, spelling_of(length));
  const Speed fast = speed_of(speed);
  if (heavy == nullptr || far == nullptr || fast.length == nullptr) return std::nullopt;
  const long double metres_a_second = static_cast<long double>(fast.length->size) / fast.time->size;
  return static_cast<double>(heavy->size / (far->size * metres_a_second * metres_a_second));
}

std::optional<orrery::io::CgsUnits> Units::in_cgs() const {
  if (!gravity()) return std::nullopt;
  const Speed fast = speed_of(speed);
  return orrery::io::CgsUnits{100 * find(lengths, spelling_of(length))->size,
                              find(masses, spelling_of(mass))->size / find(masses, "g")->size,
                              100 * fast.length->size / fast.time->size};
}

std::string Units::time() const {
  const Speed fast = speed_of(speed);
  if (fast.length != find(lengths, spelling_of(length)))
    return fmt::format("{}/({})", length, speed);
  return std::string(fast.time->spellings.front());
}

std::vector<std::string> unit_words() {
  std::vector<std::string> words{"per", "kms", "masses", "earth", "jupiter"};
  for (const auto& kind : std::initializer_list<std::span<const Unit>>{masses, lengths, times}) {
    for (const Unit& unit : kind) {
      words.insert(words.end(), unit.spellings.begin(), unit.spellings.end());
    }
  }
  return words;
}

std::string unit_named_in(std::string_view text) {
  std::string previous;
  for (const std::string& word : orrery::io::words_of(text)) {
    if (word.starts_with("mass") && find(masses, previous + word) != nullptr) {
      return fmt::format("{} {}", previous, word);
    }
    const bool is_common = word.size() == 1 || word == "sun" || word == "solar" || word == "mo";
    if (!is_common && (find(masses, word) != nullptr || find(lengths, word) != nullptr))
      return word;
    previous = word;
  }
  return "";
}

bool is_same_unit(const std::string& one, const std::string& other) {
  return spelling_of(one) == spelling_of(other);
}

}  // namespace nbody
