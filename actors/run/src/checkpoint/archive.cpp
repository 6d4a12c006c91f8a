#include <orrery/detail/checkpoint/archive.hpp>

#include <orrery/net/detail/memory.hpp>

#include <fmt/format.h>
#include <boost/container/small_vector.hpp>

#include <bit>
#include <stdexcept>
#include <utility>

namespace orrery::detail::checkpoint {
namespace {

// The first byte of a value. In the first four, its low five bits hold a small number or say how
// many bytes of a larger one follow.
enum Tag : std::uint8_t {
  natural = 0x00,
  negative = 0x20,
  byte_string = 0x40,
  list = 0x80,
  record = 0x9f,
  no = 0xf4,
  yes = 0xf5,
  null = 0xf6,
  float32 = 0xfa,
  float64 = 0xfb,
  end = 0xff,
};

constexpr unsigned low_bits = 0x1f;
constexpr unsigned one_byte_follows = 24;
constexpr unsigned eight_bytes_follow = 27;

void append(std::string& bytes, unsigned first, std::uint64_t number = 0, unsigned size = 0) {
  std::array<char, 9> head{static_cast<char>(first)};
  for (unsigned i = 0; i < size; ++i) head[size - i] = static_cast<char>(number >> (8 * i));
  bytes.append(head.data(), size + 1);
}

void append_head(std::string& bytes, Tag tag, std::uint64_t number) {
  if (number < one_byte_follows) return bytes.push_back(static_cast<char>(tag | number));
  const unsigned size = std::bit_ceil((static_cast<unsigned>(std::bit_width(number)) + 7) / 8);
  append(bytes, tag | (one_byte_follows + std::countr_zero(size)), number, size);
}

const char* describe(Tag tag) {
  switch (tag) {
    case natural:
      return "an integer";
    case negative:
      return "a negative integer";
    case byte_string:
      return "a string";
    case list:
      return "a container";
    case record:
      return "a class";
    case no:
    case yes:
      return "a bool";
    case null:
      return "an empty Ref";
    case float32:
      return "a float";
    case float64:
      return "a double";
    case end:
      return "no more members";
  }
  return "an unknown kind of value";
}

void need(std::string_view rest, std::uint64_t size) {
  if (size > rest.size()) throw std::runtime_error("a value is cut short");
}

std::string_view take(std::string_view& rest, std::uint64_t size) {
  need(rest, size);
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

std::uint64_t take_number(std::string_view& rest, unsigned size) {
  std::uint64_t number = 0;
  for (const char byte : take(rest, size)) number = number << 8U | static_cast<std::uint8_t>(byte);
  return number;
}

Tag next_tag(std::string_view rest) {
  need(rest, 1);
  const auto first = static_cast<std::uint8_t>(rest.front());
  const bool numbered = first < record && (first & low_bits) <= eight_bytes_follow;
  return static_cast<Tag>(numbered ? first & ~low_bits : first);
}

[[noreturn]] void mismatch(Tag found, const char* wanted) {
  throw std::runtime_error(
      fmt::format("the checkpoint has {} where this program has {}", describe(found), wanted));
}

/// Takes the first byte, and gives its low bits.
unsigned take_tag(std::string_view& rest, Tag tag) {
  if (const Tag found = next_tag(rest); found != tag) {
    mismatch(found, describe(tag));
  }
  return take_number(rest, 1) & low_bits;
}

std::uint64_t take_head(std::string_view& rest, Tag tag) {
  const unsigned low = take_tag(rest, tag);
  return low < one_byte_follows ? low : take_number(rest, 1U << (low - one_byte_follows));
}

bool take_if(std::string_view& rest, Tag tag) {
  if (next_tag(rest) != tag) return false;
  rest.remove_prefix(1);
  return true;
}

void skip_scalar(std::string_view& rest) {
  switch (const Tag tag = next_tag(rest)) {
    case natural:
    case negative:
      take_head(rest, tag);
      break;
    case byte_string:
      take(rest, take_head(rest, tag));
      break;
    case no:
    case yes:
    case null:
      take(rest, 1);
      break;
    case float32:
    case float64:
      take(rest, 1 + (tag == float32 ? sizeof(float) : sizeof(double)));
      break;
    default:
      mismatch(tag, "a value");
  }
}

std::uint64_t at_most(std::uint64_t number, std::uint64_t most) {
  if (number <= most) return number;
  throw std::runtime_error("the checkpoint has an integer that does not fit this program's type");
}

}  // namespace

void Encoder::begin_record() { bytes_.push_back(static_cast<char>(record)); }
void Encoder::end_record() { bytes_.push_back(static_cast<char>(end)); }
void Encoder::begin_list(std::size_t size) { append_head(bytes_, list, size); }

void Encoder::put_bytes(std::string_view bytes) {
  append_head(bytes_, byte_string, bytes.size());
  bytes_ += bytes;
}

void Encoder::put_simple(bool truth) { append(bytes_, truth ? yes : no); }

void Encoder::put_simple(float number) {
  append(bytes_, float32, std::bit_cast<std::uint32_t>(number), sizeof number);
}

void Encoder::put_simple(double number) {
  append(bytes_, float64, std::bit_cast<std::uint64_t>(number), sizeof number);
}

void Encoder::put_signed(std::int64_t number) {
  append_head(bytes_, number < 0 ? negative : natural, number < 0 ? -1 - number : number);
}

void Encoder::put_unsigned(std::uint64_t number) { append_head(bytes_, natural, number); }

void Encoder::put_address(const Address& address) {
  if (address.node < 0) return append(bytes_, null);
  put(std::pair(section_of(address.host), address.index));
}

void Encoder::put_array(const ArrayHandle& array) {
  if (array.id == 0) return append(bytes_, null);
  put(std::tuple(section_of(array.id)));
}

std::uint32_t Encoder::section_of(HostId host) const {
  for (const KnownArray& array : arrays_) {
    if (array.handle.id == host) return array.section;
  }
  throw std::runtime_error(
      "it refers to an actor outside the checkpoint's arrays, which a later run would not have. "
      "Add that array, or leave the Ref out of `serialize`");
}

void Decoder::begin_record() { take_tag(rest_, record); }
void Decoder::end_record() { take_tag(rest_, end); }

std::size_t Decoder::begin_list(std::size_t least, std::size_t most) {
  const std::uint64_t size = take_head(rest_, list);
  need(rest_, size);
  if (size >= least && size <= most) return size;
  throw std::runtime_error(
      fmt::format("the checkpoint has {} values where this program has {}", size, most));
}

std::string_view Decoder::get_bytes() { return take(rest_, take_head(rest_, byte_string)); }

void Decoder::get_simple(bool& truth) {
  truth = take_if(rest_, yes);
  if (!truth) take_tag(rest_, no);
}

void Decoder::get_simple(float& number) {
  take_tag(rest_, float32);
  number = std::bit_cast<float>(static_cast<std::uint32_t>(take_number(rest_, sizeof number)));
}

void Decoder::get_simple(double& number) {
  take_tag(rest_, float64);
  number = std::bit_cast<double>(take_number(rest_, sizeof number));
}

std::int64_t Decoder::get_signed(std::int64_t most) {
  const Tag sign = next_tag(rest_) == negative ? negative : natural;
  const auto number = static_cast<std::int64_t>(at_most(take_head(rest_, sign), most));
  return sign == negative ? -1 - number : number;
}

std::uint64_t Decoder::get_unsigned(std::uint64_t most) {
  if (next_tag(rest_) == negative) mismatch(negative, "an unsigned one");
  return at_most(take_head(rest_, natural), most);
}

std::optional<Decoder::Buckets> Decoder::begin_hash_table() {
  if (next_tag(rest_) != record) return std::nullopt;
  Decoder ahead = *this;
  ahead.begin_record();
  const bool counted = next_tag(ahead.rest_) == natural;
  if (counted) ahead.skip();
  if (!counted || next_tag(ahead.rest_) != float32) mismatch(record, describe(list));

  Buckets buckets;
  begin_record();
  (*this)(buckets.count, buckets.max_load);
  if (!(buckets.max_load > 0)) throw std::runtime_error("a hash table has no positive load factor");
  // Empty buckets take no bytes of a file, so its size cannot vouch for them.
  static const std::size_t most = net::detail::usable_memory() / sizeof(void*);
  if (buckets.count > most) {
    throw std::runtime_error(fmt::format(
        "a hash table has {} buckets, and this host's memory holds {}", buckets.count, most));
  }
  return buckets;
}

Address Decoder::get_address() {
  if (take_if(rest_, null)) return {};
  const auto [section, index] = read<std::pair<std::uint32_t, Index>>();
  return array_of(section).address_of(index);
}

ArrayHandle Decoder::get_array() {
  if (take_if(rest_, null)) return {};
  return array_of(std::get<0>(read<std::tuple<std::uint32_t>>()));
}

const ArrayHandle& Decoder::array_of(std::uint32_t section) const {
  const auto found = std::ranges::find(arrays_, section, &KnownArray::section);
  if (found != arrays_.end()) return found->handle;
  throw std::runtime_error("it refers to an array that has not been added to the checkpoint");
}

// Not recursive, so that no depth of nesting can overflow the stack.
std::string_view Decoder::skip() {
  const std::string_view start = rest_;
  std::size_t due = 1;  // Values that have to come before the innermost record may end.
  boost::container::small_vector<std::size_t, 8> due_outside;
  while (due > 0 || !due_outside.empty()) {
    if (due > 0) {
      --due;
    } else if (take_if(rest_, end)) {
      due = due_outside.back();
      due_outside.pop_back();
      continue;
    }
    if (take_if(rest_, record)) {
      due_outside.push_back(std::exchange(due, 0));
    } else if (next_tag(rest_) == list) {
      due += begin_list();
    } else {
      skip_scalar(rest_);
    }
  }
  return start.substr(0, start.size() - rest_.size());
}

}  // namespace orrery::detail::checkpoint
