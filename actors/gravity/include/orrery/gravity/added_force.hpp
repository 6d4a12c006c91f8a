#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include <orrery/detail/portable.hpp>
#include <orrery/gravity/body.hpp>

namespace orrery::gravity {

/// What a force of your own may depend on.
struct Situation {
  Body body;
  std::size_t index = 0;  ///< The body's place in the input.
  double time = 0;
  Body primary;  ///< The heaviest body, such as the star of a planetary system.
  bool is_primary = false;
};

/// An acceleration besides the bodies' own gravity: drag, thrust, relativity, a galaxy's field.
/// It is made from a function, a lambda without captures, or a struct of plain values with a call
/// operator, and travels to every node.
class AddedForce {
 public:
  AddedForce() = default;

  template <class Force>
    requires(!std::same_as<Force, AddedForce> &&
             std::is_invocable_r_v<Vector, const Force&, const Situation&>)
  AddedForce(Force force) : call_(&call<Force>) {
    static_assert(orrery::detail::must_be_portable<Force>());
    static_assert(std::is_trivially_copyable_v<Force> && sizeof(Force) <= sizeof(Bytes),
                  "orrery: an added force may hold only plain values, and 256 bytes of them.");
    const orrery::detail::Portable<Force> portable(force);
    std::memcpy(bytes_.data(), &portable, sizeof portable);
  }

  explicit operator bool() const { return call_.get() != nullptr; }
  Vector operator()(const Situation& situation) const { return call_.get()(bytes_, situation); }

 private:
  using Bytes = std::array<std::byte, 256>;

  template <class Force>
  static Vector call(const Bytes& bytes, const Situation& situation) {
    orrery::detail::Portable<Force> portable;
    std::memcpy(static_cast<void*>(&portable), bytes.data(), sizeof portable);
    return portable.get()(situation);
  }

  orrery::detail::CodePointer<Vector (*)(const Bytes&, const Situation&)> call_;
  Bytes bytes_{};
};

}  // namespace orrery::gravity
