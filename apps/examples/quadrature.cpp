// Integrates sin(1/x), halving each interval until Simpson's rule is good enough there.

#include <orrery/runtime.hpp>
#include <orrery/work_pool.hpp>

#include <cmath>
#include <cstdio>

struct Interval {
  double from = 0;
  double to = 0;
};

double simpson(Interval part) {
  const auto f = [](double x) { return std::sin(1 / x); };
  return (part.to - part.from) / 6 *
         (f(part.from) + (4 * f((part.from + part.to) / 2)) + f(part.to));
}

orrery::Recursion<Interval, double> integrate(Interval whole, double tolerance) {
  const double middle = (whole.from + whole.to) / 2;
  const Interval left{whole.from, middle};
  const Interval right{middle, whole.to};
  const double finer = simpson(left) + simpson(right);
  if (std::abs(finer - simpson(whole)) < tolerance) co_return finer;
  const auto [first, second] = co_await orrery::recurse(left, right);
  co_return first + second;
}

orrery::Task<> print_area() {
  const double area = co_await orrery::divide_and_conquer(Interval{1e-5, 1}, integrate, 1e-15);
  std::printf("%.6f\n", area);
}

int main(int argc, char** argv) { return orrery::run(argc, argv, print_area); }
