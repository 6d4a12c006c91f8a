#pragma once

// How VTK's XML files store an array's numbers.

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>

#include <orrery/io/input_file.hpp>
#include <orrery/io/numbers.hpp>

namespace orrery::io::vtk {

inline std::string type_name(NumberType type) {
  const char* const kind = type.kind == 'f' ? "Float" : (type.kind == 'i' ? "Int" : "UInt");
  return fmt::format("{}{}", kind, 8 * type.size);
}

/// One layer of an encoding, which gives the bytes that it holds.
class Decoder {
 public:
  /// `place` begins every error's text.
  explicit Decoder(std::string name) : place(std::move(name)) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual void read(std::span<std::byte> bytes) = 0;
  /// Refuses, if it can tell already that fewer bytes are left.
  virtual void expect(std::size_t /*size*/) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place, cause));
  }

  const std::string place;
};

/// What the root element says of all binary arrays.
struct Framing {
  std::endian order = std::endian::little;
  NumberType size_type{'u', 4};
  bool compressed = false;
};

/// The text has to outlive the decoder.
std::unique_ptr<Decoder> from_memory(std::string place, std::string_view text);
std::unique_ptr<Decoder> from_file(std::string place, InputFile file);
std::unique_ptr<Decoder> from_base64(std::unique_ptr<Decoder> text);
/// Reads the sizes ahead of an array that should have `size` bytes, and gives those bytes.
std::unique_ptr<Decoder> from_binary(std::unique_ptr<Decoder> framed, const Framing& framing,
                                     std::size_t size);
/// Gives `count` numbers in this machine's order. The text has to outlive the decoder.
std::unique_ptr<Decoder> from_ascii(std::string place, std::string_view text, NumberType type,
                                    std::size_t count);

}  // namespace orrery::io::vtk
