#pragma once

// What Python's processes await.

#include <orrery/process/any_awaitable.hpp>

#include "model.hpp"

namespace python {

using Claim = Part<orrery::Claim>;
using Process = Part<orrery::ProcessHandleOf<Object>>;
template <class T>
using Owned = Part<std::unique_ptr<T>>;

/// What a wait has given, until Python's lock is held.
struct Outcome {
  enum class Kind : std::uint8_t { value, claim, first, all };

  Kind kind = Kind::value;
  Object value;
  orrery::Claim claim;
  std::size_t position = 0;
  std::vector<Outcome> parts;
};

struct ToOutcome {
  Outcome operator()() const { return {}; }
  Outcome operator()(Object value) const { return {.value = std::move(value)}; }
  Outcome operator()(orrery::Claim claim) const {
    return {.kind = Outcome::Kind::claim, .claim = std::move(claim)};
  }
  Outcome operator()(std::vector<Outcome> parts) const {
    return {.kind = Outcome::Kind::all, .parts = std::move(parts)};
  }
  Outcome operator()(std::pair<std::size_t, Outcome> winner) const {
    Outcome outcome{.kind = Outcome::Kind::first, .position = winner.first};
    outcome.parts.push_back(std::move(winner.second));
    return outcome;
  }
};

using Awaitable = orrery::AnyAwaitable<Outcome>;

/// Only says what is wanted. C++'s wait is made when it is awaited, so Python never holds one.
struct Wait {
  using Make = Awaitable (*)(const Wait& wait, Model& model);
  enum class Stage : std::uint8_t { fresh, about_to_yield, used };

  Wait(const char* its_name, Make its_make, nb::handle its_subject = {}, double its_number = 0)
      : name(its_name), make(its_make), subject(nb::borrow(its_subject)), number(its_number) {}
  Wait(Wait&& other) noexcept;
  Wait& operator=(Wait&&) = delete;
  ~Wait();

  const char* name;
  Make make;  ///< Null for a hold.
  nb::object subject;
  double number;
  nb::object argument;
  double patience = 0;
  bool preempts = false;

  Stage stage = Stage::fresh;
  nb::object result;
};

void bind_facilities(nb::module_& core);

}  // namespace python
