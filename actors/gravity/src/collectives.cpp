#include "collectives.hpp"

#include <algorithm>
#include <functional>

#include <orrery/member.hpp>

namespace orrery::gravity {

Task<> add_up(const Member& me, std::span<double> numbers) {
  return me.size() == 1 ? Task<>() : me.all_reduce(numbers, numbers, std::plus<>());
}

Task<> take_least(const Member& me, double& number) {
  const std::span<double> one(&number, 1);
  const auto least = [](double a, double b) { return std::min(a, b); };
  return me.size() == 1 ? Task<>() : me.all_reduce(one, one, least);
}

}  // namespace orrery::gravity
