#pragma once

#include <orrery/detail/codec.hpp>

#include <caf/deserializer.hpp>
#include <caf/serializer.hpp>

#include <string>
#include <vector>

namespace orrery::detail {

/// A CAF serializer or deserializer that copies numbers bit for bit. CAF's own turns subnormal
/// doubles into huge ones, and narrows lengths to 32 bits.
template <class Base>
  requires std::same_as<Base, caf::serializer> || std::same_as<Base, caf::deserializer>
class ExactArchive : public Base {
 public:
  explicit ExactArchive(caf::execution_unit& unit) : Base(&unit) {}

  caf::error begin_object(std::uint16_t& type, std::string& name) override {
    apply_impl(type);
    return type == 0 ? apply_impl(name) : caf::none;
  }
  caf::error end_object() override { return caf::none; }
  caf::error begin_sequence(std::size_t& size) override { return copy(size); }
  caf::error end_sequence() override { return caf::none; }

 protected:
  caf::error apply_impl(std::int8_t& value) override { return copy(value); }
  caf::error apply_impl(std::uint8_t& value) override { return copy(value); }
  caf::error apply_impl(std::int16_t& value) override { return copy(value); }
  caf::error apply_impl(std::uint16_t& value) override { return copy(value); }
  caf::error apply_impl(std::int32_t& value) override { return copy(value); }
  caf::error apply_impl(std::uint32_t& value) override { return copy(value); }
  caf::error apply_impl(std::int64_t& value) override { return copy(value); }
  caf::error apply_impl(std::uint64_t& value) override { return copy(value); }
  caf::error apply_impl(float& value) override { return copy(value); }
  caf::error apply_impl(double& value) override { return copy(value); }
  caf::error apply_impl(long double& value) override { return copy(value); }
  caf::error apply_impl(std::string& text) override { return copy_text(text); }
  caf::error apply_impl(std::u16string& text) override { return copy_text(text); }
  caf::error apply_impl(std::u32string& text) override { return copy_text(text); }

 private:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  caf::error copy(Number& value) {
    return this->apply_raw(sizeof value, &value);
  }

  template <std::integral Character>
  caf::error copy_text(std::basic_string<Character>& text) {
    std::size_t size = text.size();
    copy(size);
    text.resize(size);
    return this->apply_raw(size * sizeof(Character), text.data());
  }
};

class CafWriter final : public ExactArchive<caf::serializer> {
 public:
  using ExactArchive::ExactArchive;

  caf::error apply_raw(std::size_t size, void* data) override {
    bytes.append(static_cast<const char*>(data), size);
    return caf::none;
  }

  std::string bytes;
};

class CafReader final : public ExactArchive<caf::deserializer> {
 public:
  CafReader(caf::execution_unit& unit, const std::string& bytes)
      : ExactArchive(unit), reader_(std::as_bytes(std::span(bytes))) {}

  caf::error apply_raw(std::size_t size, void* data) override {
    reader_.read(data, size);
    return caf::none;
  }

 private:
  Reader reader_;
};

}  // namespace orrery::detail
