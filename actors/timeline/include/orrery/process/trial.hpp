#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace orrery {

/// One replication of one setting of an experiment.
struct Trial {
  struct Parameter {
    std::string name;
    double value = 0;
    bool has_been_read = false;
  };

  /// The value of a parameter that the experiment varies, or `otherwise`. Throws
  /// `std::invalid_argument` if it does not fit the type of `otherwise`.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Number parameter(std::string_view name, Number otherwise) {
    using Limits = std::numeric_limits<Number>;
    const double* const value =
        read(name, Limits::is_integer, static_cast<double>(Limits::lowest()),
             static_cast<double>(Limits::max()));
    return value != nullptr ? static_cast<Number>(*value) : otherwise;
  }

  /// For all of its random numbers.
  std::uint64_t seed = 1;
  std::int64_t replication = 0;
  double warm_up = 0;
  double until = std::numeric_limits<double>::infinity();
  std::vector<Parameter> parameters;
  /// Who waited for what, if the model ran out of things to do while some did.
  std::string stall;

 private:
  const double* read(std::string_view name, bool is_whole, double least, double most);
};

}  // namespace orrery
