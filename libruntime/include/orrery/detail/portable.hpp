#pragma once

// Lets a function travel as a value.

#include <orrery/detail/handler.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace orrery::detail {

/// Processes load a program and each shared library at addresses of their own. So code is named by
/// the object that holds it and its place there.
struct CodeAddress {
  /// For the object that holds the runtime, as a static build's program does, `offset` is from
  /// `code_anchor`.
  static constexpr std::uintptr_t near_anchor = 1;

  std::uintptr_t object;
  std::uintptr_t offset;
};

extern void (*const code_anchor)();
CodeAddress code_address_of(std::uintptr_t address);
/// Throws if this process has not loaded the object.
std::uintptr_t base_of_object(std::uintptr_t name);

/// A pointer to a function or member, as it can be sent.
template <class Pointer>
class CodePointer {
 public:
  CodePointer() = default;
  explicit CodePointer(Pointer pointer) : words_(std::bit_cast<Words>(pointer)) {
    if (!holds_address(words_)) return;
    const CodeAddress address = code_address_of(words_[0]);
    object_ = address.object;
    words_[0] = address.offset;
  }

  Pointer get() const {
    Words words = words_;
    if (object_ == CodeAddress::near_anchor) [[likely]] {
      words[0] += reinterpret_cast<std::uintptr_t>(code_anchor);
    } else if (object_ != 0) {
      words[0] += base_of_object(object_);
    }
    return std::bit_cast<Pointer>(words);
  }

 private:
  using Words = std::array<std::uintptr_t, sizeof(Pointer) / sizeof(std::uintptr_t)>;

  /// A data member is an offset, and so is a virtual function. No code lies in the first 64 KiB.
  static bool holds_address(const Words& words) {
    return !std::is_member_object_pointer_v<Pointer> && words[0] >= 65536;
  }

  Words words_{};
  std::uintptr_t object_ = 0;  ///< 0 if the words hold no address.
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
