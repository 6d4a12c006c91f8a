#pragma once

// Lets a function travel as a value.

#include <orrery/detail/handler.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace orrery::detail {

/// A pointer to a function or member, as it can be sent. Processes of one program may load it at
/// different addresses, so code is named by its distance from a function of ours.
template <class Pointer>
class CodePointer {
 public:
  CodePointer() = default;
  explicit CodePointer(Pointer pointer) : words_(std::bit_cast<Words>(pointer)) {
    relative_ = holds_address(words_);
    if (relative_) words_[0] -= anchor();
  }

  Pointer get() const {
    Words words = words_;
    if (relative_) words[0] += anchor();
    return std::bit_cast<Pointer>(words);
  }

 private:
  using Words = std::array<std::uintptr_t, sizeof(Pointer) / sizeof(std::uintptr_t)>;

  static std::uintptr_t anchor() { return reinterpret_cast<std::uintptr_t>(&register_handler); }

  /// A data member is an offset, and so is a virtual function. No code lies in the first 64 KiB.
  static bool holds_address(const Words& words) {
    return !std::is_member_object_pointer_v<Pointer> && words[0] >= 65536;
  }

  Words words_{};
  bool relative_ = false;
};

/// A function object travels as it is.
template <class F>
struct FunctionObject {
  FunctionObject() = default;
  explicit FunctionObject(F object) : function(std::move(object)) {}
  const F& get() const { return function; }

  template <class A>
  void serialize(A& archive) {
    archive(function);
  }

  F function{};
};

template <class F>
concept IsCodePointer = std::is_member_pointer_v<F> || std::is_function_v<std::remove_pointer_t<F>>;

/// Carries anything callable that refers to no data elsewhere. `get()` gives it back.
template <class F>
using Portable = std::conditional_t<IsCodePointer<F>, CodePointer<F>, FunctionObject<F>>;

/// Like `must_travel`, for a function.
template <class F>
consteval bool must_be_portable() {
  if constexpr (IsCodePointer<F>) {
    return true;
  } else if constexpr (std::is_default_constructible_v<F>) {
    return must_travel<F>();
  } else {
    static_assert(std::is_default_constructible_v<F>,
                  "orrery: a lambda with captures cannot travel to another node. Pass what it "
                  "needs as arguments, or use a struct with operator().");
    return false;
  }
}

}  // namespace orrery::detail
