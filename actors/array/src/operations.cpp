#include <orrery/operations.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace orrery::detail {

void throw_sum_overflow(int bits, bool is_signed) {
  throw std::overflow_error(fmt::format(
      "a sum does not fit in {} {}-bit integer: {}, or wrap around with std::plus<>()",
      is_signed ? "a signed" : "an unsigned", bits,
      bits < 64 ? "make the output's elements orrery::SumOf the input's" : "add doubles"));
}

}  // namespace orrery::detail
