#include <orrery/random.hpp>

#include <nanobind/stl/vector.h>

#include <cstring>

#include "interpreter.hpp"

namespace python {

void bind_random(nb::module_& core) {
  using namespace nb::literals;
  using orrery::Random;
  nb::class_<Random>(core, "Random",
                     "A stream of random numbers, with the bits of C++'s `orrery::Random`.")
      .def(nb::init<std::uint64_t, std::uint64_t, std::uint64_t>(), "seed"_a, "owner"_a = 0,
           "step"_a = 0, "Streams that differ in any of the three are independent.")
      .def(
          "uniform",
          [](Random& random, double low, double high) { return random.uniform(low, high); },
          "low"_a = 0.0, "high"_a = 1.0, "From `low` up to, but without, `high`.")
      .def("chance", &Random::chance, "probability"_a, "True with this probability.")
      .def("below", &Random::below, "bound"_a, "A whole number from 0 to `bound - 1`.")
      .def("exponential", &Random::exponential, "mean"_a = 1.0, "It takes the mean, not the rate.")
      .def("normal", &Random::normal, "mean"_a = 0.0, "deviation"_a = 1.0, "Gauss's distribution.")
      .def("lognormal", &Random::lognormal, "mu"_a, "sigma"_a,
           "Its logarithm is `normal(mu, sigma)`.")
      .def("gamma", &Random::gamma, "shape"_a, "scale"_a = 1.0, "Its mean is `shape * scale`.")
      .def("beta", &Random::beta, "a"_a, "b"_a, "Its mean is `a / (a + b)`.")
      .def("weibull", &Random::weibull, "shape"_a, "scale"_a = 1.0,
           "`scale * exponential() ** (1 / shape)`.")
      .def("triangular", &Random::triangular, "low"_a, "mode"_a, "high"_a,
           "Most often near `mode`.")
      .def("poisson", &Random::poisson, "mean"_a, "A count of independent events.")
      .def("binomial", &Random::binomial, "trials"_a, "probability"_a, "How many trials succeed.")
      .def(
          "weighted",
          [](Random& random, const std::vector<double>& weights) {
            return random.weighted(std::span(weights));
          },
          "weights"_a, "A position in `weights`, with a chance in proportion to its weight.")
      .def("__getstate__", [](const Random& random) { return nb::bytes(&random, sizeof random); })
      .def("__setstate__", [](Random& random, const nb::bytes& state) {
        if (state.size() != sizeof random) throw nb::value_error("this is not a Random's state");
        std::memcpy(static_cast<void*>(&random), state.data(), sizeof random);
      });
}

}  // namespace python
