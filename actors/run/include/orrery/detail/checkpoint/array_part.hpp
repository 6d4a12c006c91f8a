#pragma once

#include <orrery/detail/checkpoint/part.hpp>

#include <functional>

namespace orrery::detail::checkpoint {

/// Saves what another library keeps for the elements of one node.
class ElementExtras {
 public:
  using Write = std::function<void(Encoder&)>;

  virtual ~ElementExtras() = default;

  /// Fields of an element's record, ahead of its state.
  virtual void save_fields(std::uint32_t index, Encoder& encoder) = 0;
  virtual void restore_fields(std::uint32_t index, Decoder& decoder) = 0;
  /// Records of its own, each of which starts with the index of an element.
  virtual void save_records(const std::function<void(std::uint32_t index, const Write&)>& add) = 0;
  virtual void restore_record(Decoder& decoder) = 0;
};

/// Makes each node's `ElementExtras`.
struct ExtrasSource {
  CodePointer<std::unique_ptr<ElementExtras> (*)(Bytes)> open;
  std::vector<std::byte> bytes;
};

/// Its description is a record that starts with the size.
class ArrayPart : public Part {
 public:
  ArrayPart(const ArrayHandle& array, const Codec& codec) : array_(array), codec_(codec) {}

  std::string_view kind() const override { return "array"; }
  Task<> enlist(Plan& plan, std::uint32_t section, std::string_view name) override;
  Task<> describe(Encoder& encoder) override;
  void check(Decoder description) const override;
  Task<> make_room(Decoder description) override;

 protected:
  Index size() const { return shard_of(array_.id).size(); }
  virtual ExtrasSource extras() const { return {}; }

 private:
  ArrayHandle array_;
  Codec codec_;
};

}  // namespace orrery::detail::checkpoint
