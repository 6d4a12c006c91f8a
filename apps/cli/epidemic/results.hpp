#pragma once

// What is made of an outbreak's cases.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cli/epidemic/model.hpp"

namespace epidemic {

/// The state at the end of a day.
struct Day {
  std::uint64_t new_cases = 0;
  std::uint64_t susceptible = 0;
  std::uint64_t infectious = 0;
  std::uint64_t recovered = 0;
};

/// From day 0 until nobody is infectious, or until `last_day`.
std::vector<Day> curves_of(std::span<const Case> cases, Rank people, std::int32_t last_day);

/// Of each case's id, day of infection and day of recovery.
std::string state_hash(std::span<const Case> cases, const Population& population);

void write_curves(const std::filesystem::path& path, std::span<const Day> days);
void write_plot(const std::filesystem::path& path, std::span<const Day> days);
void write_cases(const std::filesystem::path& path, std::span<const Case> cases,
                 const Population& population);

}  // namespace epidemic
