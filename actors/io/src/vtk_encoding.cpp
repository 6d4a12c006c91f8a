#include "vtk_encoding.hpp"

#include <zlib.h>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>
#include <vector>

namespace orrery::io::vtk {
namespace {

constexpr std::string_view cut_short = "the data ends too soon";

bool is_blank(char letter) { return static_cast<unsigned char>(letter) <= ' ' && letter != '\0'; }

class MemoryBytes final : public Decoder {
 public:
  MemoryBytes(std::string name, std::string_view text) : Decoder(std::move(name)), rest_(text) {}

  void read(std::span<std::byte> bytes) override {
    expect(bytes.size());
    std::memcpy(bytes.data(), rest_.data(), bytes.size());
    rest_.remove_prefix(bytes.size());
  }
  void expect(std::size_t size) override {
    if (size > rest_.size()) refuse(cut_short);
  }

 private:
  std::string_view rest_;
};

class FileBytes final : public Decoder {
 public:
  FileBytes(std::string name, InputFile file) : Decoder(std::move(name)), file_(std::move(file)) {}

  void read(std::span<std::byte> bytes) override { file_.read(bytes.data(), bytes.size()); }
  void expect(std::size_t size) override { file_.expect(size); }

 private:
  InputFile file_;
};

/// A decoder that works out some bytes at a time.
class BlockDecoder : public Decoder {
 public:
  explicit BlockDecoder(std::unique_ptr<Decoder> below)
      : Decoder(below->place), source(std::move(below)) {}

  void read(std::span<std::byte> bytes) final {
    while (!bytes.empty()) {
      if (taken_ == block_.size()) {
        taken_ = 0;
        block_.clear();
        decode(block_, bytes.size());
      }
      const std::size_t size = std::min(bytes.size(), block_.size() - taken_);
      std::ranges::copy(std::as_bytes(std::span(block_)).subspan(taken_, size), bytes.begin());
      taken_ += size;
      bytes = bytes.subspan(size);
    }
  }

 protected:
  /// Gives an empty block its bytes, which may be more or fewer than are wanted.
  virtual void decode(std::vector<unsigned char>& block, std::size_t wanted) = 0;

  std::unique_ptr<Decoder> source;

 private:
  std::vector<unsigned char> block_;
  std::size_t taken_ = 0;
};

/// VTK encodes an array's sizes and its numbers apart, so that padding may come in the middle.
class Base64 final : public BlockDecoder {
 public:
  using BlockDecoder::BlockDecoder;

  /// Two bytes may have been decoded already.
  void expect(std::size_t size) override {
    source->expect((std::clamp<std::size_t>(size, 2, SIZE_MAX / 2) - 2) / 3 * 4);
  }

 private:
  void decode(std::vector<unsigned char>& block, std::size_t wanted) override try {
    namespace iterators = boost::archive::iterators;
    using Bytes = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
    read_letters((std::min<std::size_t>(wanted, 3 << 14) + 2) / 3 * 4);
    for (std::string_view rest = letters_; !rest.empty();) {
      const std::size_t unpadded = std::min(rest.find('='), rest.size());
      if (unpadded < rest.size() && unpadded % 4 < 2) refuse(damaged);
      std::copy_n(Bytes(&rest.front()), unpadded * 3 / 4, std::back_inserter(block));
      rest.remove_prefix((unpadded + 3) / 4 * 4);
    }
  } catch (const boost::archive::iterators::dataflow_exception&) {
    refuse(damaged);
  }

  void read_letters(std::size_t count) {
    letters_.resize(count);
    for (auto end = letters_.begin(); end != letters_.end();) {
      source->read(std::as_writable_bytes(std::span(end, letters_.end())));
      end = std::remove_if(end, letters_.end(), is_blank);
    }
  }

  static constexpr std::string_view damaged = "the base64 is damaged, or ends too soon";
  std::string letters_;
};

NumberReader sizes_in(Decoder& framed, const Framing& framing) {
  return {framed.place, framing.size_type, framing.order, SIZE_MAX,
          std::bind_front(&Decoder::read, &framed)};
}

void check_size(const Decoder& array, std::size_t stated, std::size_t size) {
  if (stated != size) array.refuse(fmt::format("it has {} bytes, not {}", stated, size));
}

/// The count of blocks, their size, the last one's if it is smaller, each one's packed size, and
/// then the blocks.
class Zlib final : public BlockDecoder {
 public:
  Zlib(std::unique_ptr<Decoder> framed, const Framing& framing, std::size_t size)
      : BlockDecoder(std::move(framed)), unread_(size) {
    NumberReader sizes = sizes_in(*source, framing);
    std::array<std::size_t, 3> head{};
    sizes.read(head);
    const auto [count, block_size, last_size] = head;
    block_size_ = block_size;
    if (count == 0 || block_size == 0 || count - 1 > size / block_size || last_size > block_size) {
      refuse(fmt::format("{} blocks of {} bytes do not make {}", count, block_size, size));
    }
    check_size(*this, ((count - 1) * block_size) + (last_size == 0 ? block_size : last_size), size);

    // Nothing is allocated on the header's word alone.
    constexpr std::size_t deflates_best_ratio = 1032;
    source->expect(count);
    source->expect(count * framing.size_type.size);
    packed_sizes_.resize(count);
    sizes.read(packed_sizes_);
    std::size_t total = 0;
    for (const std::size_t packed : packed_sizes_) {
      source->expect(packed);
      source->expect(total += packed);
    }
    if (total < size / deflates_best_ratio) refuse(cut_short);
  }

 private:
  void decode(std::vector<unsigned char>& block, std::size_t /*wanted*/) override {
    packed_.resize(packed_sizes_.at(next_++));
    if (!packed_.empty()) source->read(std::as_writable_bytes(std::span(packed_)));
    block.resize(std::min(block_size_, unread_));
    uLongf size = block.size();
    const int result = uncompress(block.data(), &size, packed_.data(), packed_.size());
    if (result != Z_OK || size != block.size()) refuse("the compressed data is damaged");
    unread_ -= size;
  }

  std::size_t unread_;
  std::size_t block_size_ = 0;
  std::vector<std::size_t> packed_sizes_;
  std::size_t next_ = 0;
  std::vector<unsigned char> packed_;
};

class Ascii final : public Decoder {
 public:
  Ascii(std::string name, std::string_view text, NumberType type, std::size_t count)
      : Decoder(std::move(name)), rest_(text), type_(type) {
    std::size_t words = 0;
    while (!next_word().empty()) ++words;
    if (words != count) refuse(fmt::format("it has {} numbers, not {}", words, count));
    rest_ = text;
  }

  void read(std::span<std::byte> bytes) override {
    with_type(type_, [&]<class T>(T number) {
      for (std::size_t at = 0; at < bytes.size(); at += sizeof number) {
        const std::string_view word = next_word();
        const char* const end = word.data() + word.size();
        const auto [stop, error] =
            std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, number);
        if (error != std::errc() || stop != end) {
          refuse(fmt::format("'{:.40}' is not a number of type {}", word, type_name(type_)));
        }
        std::memcpy(&bytes[at], &number, sizeof number);
      }
    });
  }

 private:
  std::string_view next_word() {
    const auto start = std::ranges::find_if_not(rest_, is_blank);
    const auto end = std::find_if(start, rest_.end(), is_blank);
    rest_ = {end, rest_.end()};
    return {start, end};
  }

  std::string_view rest_;
  NumberType type_;
};

}  // namespace

std::unique_ptr<Decoder> from_memory(std::string place, std::string_view text) {
  return std::make_unique<MemoryBytes>(std::move(place), text);
}

std::unique_ptr<Decoder> from_file(std::string place, InputFile file) {
  return std::make_unique<FileBytes>(std::move(place), std::move(file));
}

std::unique_ptr<Decoder> from_base64(std::unique_ptr<Decoder> text) {
  return std::make_unique<Base64>(std::move(text));
}

std::unique_ptr<Decoder> from_binary(std::unique_ptr<Decoder> framed, const Framing& framing,
                                     std::size_t size) {
  if (framing.compressed) return std::make_unique<Zlib>(std::move(framed), framing, size);
  std::array<std::size_t, 1> stated{};
  sizes_in(*framed, framing).read(stated);
  check_size(*framed, stated.front(), size);
  framed->expect(size);
  return framed;
}

std::unique_ptr<Decoder> from_ascii(std::string place, std::string_view text, NumberType type,
                                    std::size_t count) {
  return std::make_unique<Ascii>(std::move(place), text, type, count);
}

}  // namespace orrery::io::vtk
