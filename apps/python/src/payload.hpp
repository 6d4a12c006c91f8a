#pragma once

// Python's values as they travel.

#include <orrery/node.hpp>

#include <string>
#include <vector>

#include "interpreter.hpp"

namespace python {

/// Numbers, texts, `Ref`s, NumPy's arrays and plain containers of those are written directly, and
/// anything else is pickled. Either way the data of a large array is a `Buffer`, which the
/// receiver's array takes over.
class Payload {
 public:
  /// None.
  Payload() = default;
  /// Needs the lock, and a node.
  explicit Payload(nb::handle value);
  Payload(const Payload& other);
  Payload(Payload&&) noexcept = default;
  Payload& operator=(const Payload& other) { return *this = Payload(other); }
  Payload& operator=(Payload&&) noexcept = default;
  ~Payload() = default;

  // These two need the lock.
  nb::object value() &&;
  nb::object value() const& { return Payload(*this).value(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(head_, buffers_);
  }

 private:
  std::string head_;
  std::vector<orrery::Buffer<std::byte>> buffers_;
};

/// A function or a class, which is unpacked once however often it is called.
class Callable {
 public:
  Callable() = default;
  explicit Callable(nb::handle function) : packed_(function) {}

  /// Needs the lock.
  nb::object get() const {
    if (!function_) function_ = Object(packed_.value());
    return function_.get();
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(packed_);
  }

 private:
  Payload packed_;
  mutable Object function_;
};

struct FromPayload {
  nb::object operator()(Payload payload) const { return std::move(payload).value(); }
  nb::object operator()(std::vector<Payload> payloads) const {
    nb::list values;
    for (Payload& payload : payloads) values.append(std::move(payload).value());
    return values;
  }
};

/// A reduction's operation.
class Combine {
 public:
  Combine() = default;
  explicit Combine(Callable operation) : operation_(std::move(operation)) {}

  Payload operator()(const Payload& left, const Payload& right) const {
    return in_python(nullptr,
                     [&] { return Payload(operation_.get()(left.value(), right.value())); });
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(operation_);
  }

 private:
  Callable operation_;
};

}  // namespace python
