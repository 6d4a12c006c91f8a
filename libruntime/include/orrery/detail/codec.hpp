#pragma once

// Turns values into bytes and back. Both ends run one program, so there is nothing to negotiate.

#include <orrery/detail/address.hpp>
#include <orrery/detail/travel.hpp>

#include <boost/pfr/detail/core17_generated.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

namespace orrery::detail {

using Bytes = std::span<const std::byte>;

/// In place of a node: the buffers of this value stay with their owner, and their bytes are copied.
inline constexpr int copy_buffers = -1;

/// Where a value is going, if it is a message to one node.
struct Heading {
  int node = -1;
  HandlerId handler = 0;
};

/// A vector of this many bytes may go ahead of its message, in parts, so that the receiver copies
/// one while the sender copies the next.
inline constexpr std::size_t long_vector = std::size_t{64} << 10U;
/// Set in the size of a vector that has gone ahead.
inline constexpr std::uint64_t gone_ahead = std::uint64_t{1} << 63U;

using AnyVector = std::unique_ptr<void, void (*)(void*)>;

/// Adds whole elements to a vector. If there is none, it makes one with room for `capacity` bytes.
using Append = void (*)(AnyVector& vector, Bytes elements, std::size_t capacity);

/// What can be copied from where it lies in a message.
template <class T>
concept Appendable = std::copyable<T> && alignof(T) <= 8;

template <Appendable T>
void append_elements(AnyVector& vector, Bytes elements, std::size_t capacity) {
  using Vector = std::vector<T>;
  if (!vector) vector = {new Vector, [](void* made) { delete static_cast<Vector*>(made); }};
  Vector& values = *static_cast<Vector*>(vector.get());
  values.reserve(capacity / sizeof(T));
  const auto* const first = reinterpret_cast<const T*>(elements.data());
  values.insert(values.end(), first, first + (elements.size() / sizeof(T)));
}

/// Called before `main`, like `register_handler`. An address would differ between processes.
std::uint32_t register_append(Append append);

template <Appendable T>
inline const std::uint32_t append_id = register_append(append_elements<T>);

/// Holds for what no user's `serialize` takes part in. That could throw, or read another type than
/// it wrote, and so leave a vector that has gone ahead without an owner.
struct CodedByUs {
  template <class T>
  static consteval bool holds() {
    if constexpr (Bitwise<T> || has_own_codec<T> || is_instance<T, std::basic_string>) {
      return true;
    } else if constexpr (is_instance<T, std::vector>) {
      using Element = typename T::value_type;
      // An aggregate might hold such vectors itself, without end.
      if constexpr (std::is_aggregate_v<Element>) {
        return Bitwise<Element>;
      } else {
        return holds<Element>();
      }
    } else if constexpr (is_instance<T, std::tuple>) {
      return holds_for_parts(std::type_identity<T>{});
    } else {
      return is_aggregate_of<T, CodedByUs>();
    }
  }

  template <class... Parts>
  static consteval bool holds_for_parts(std::type_identity<std::tuple<Parts...>> /*type*/) {
    return (holds<std::remove_cvref_t<Parts>>() && ...);
  }
};

/// Writes a value, or only measures it if `out` is null. A message is measured once, and that is
/// when its long vectors go ahead.
class Writer : public cereal::OutputArchive<Writer, cereal::AllowEmptyClassElision> {
 public:
  // Neither is inline, here or in `Reader`: cereal's tables are much to compile for each message.
  Writer(std::byte* out, int buffers_go_to, Heading heading = {});
  ~Writer() override;

  void write(const void* data, std::size_t size) {
    if (out_ != nullptr && size != 0) std::memcpy(out_ + size_, data, size);
    size_ += size;
  }
  void write(const net::RawBuffer& buffer);
  /// False if the vector of these bytes has to be written after all.
  bool send_ahead(Bytes elements, std::size_t element_size, std::uint32_t append);
  std::size_t size() const { return size_; }
  std::size_t buffer_bytes() const { return buffer_bytes_; }

 private:
  std::byte* out_;
  int buffers_go_to_;
  Heading heading_;
  std::uint64_t vectors_ahead_ = 0;
  std::size_t size_ = 0;
  std::size_t buffer_bytes_ = 0;
};

class Reader : public cereal::InputArchive<Reader, cereal::AllowEmptyClassElision> {
 public:
  explicit Reader(Bytes bytes);
  ~Reader() override;

  void read(void* data, std::size_t size) {
    if (size > rest_.size()) overrun();
    if (size != 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }
  void read(net::RawBuffer& buffer);

  [[noreturn]] static void overrun();

 private:
  Bytes rest_;
};

/// Takes the vector that has come to this node with `gone_ahead | number` for its size.
AnyVector take_vector(std::uint64_t number);

template <class A>
concept Archive = std::same_as<A, Writer> || std::same_as<A, Reader>;

inline void transfer(Writer& writer, const void* data, std::size_t size) {
  writer.write(data, size);
}
inline void transfer(Reader& reader, void* data, std::size_t size) { reader.read(data, size); }

template <Archive A, class T>
  requires std::is_arithmetic_v<T>
void serialize(A& archive, T& number) {
  transfer(archive, &number, sizeof number);
}

template <Archive A, class T>
void serialize(A& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}

template <Archive A, class T>
void serialize(A& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}

template <Archive A, class T>
void serialize(A& archive, cereal::BinaryData<T>& block) {
  transfer(archive, block.data, block.size);
}

/// PFR is given the number of fields: its own count crashes g++ 12 on a `std::array` of strings.
template <Archive A, class T, std::size_t... I>
void serialize_fields(A& archive, T& value, std::index_sequence<I...> /*fields*/) {
  namespace pfr = boost::pfr::detail;
  auto fields = pfr::tie_as_tuple(value, pfr::size_t_<sizeof...(I)>{});
  (archive(pfr::sequence_tuple::get<I>(fields)), ...);
}

template <class T>
concept LeftToUs = (std::is_class_v<T> || std::is_union_v<T>) && !has_own_codec<T> && !Adaptor<T> &&
                   !HashTable<T> && !KnownToCereal<T>;

/// What a `serialize` member hands over is seen here for the first time, and so may yet be refused.
template <Archive A, LeftToUs T>
void serialize(A& archive, T& value) {
  if constexpr (Bitwise<T> && std::is_empty_v<T>) {
    std::byte unset[sizeof value]{};
    transfer(archive, unset, sizeof unset);
  } else if constexpr (Bitwise<T>) {
    transfer(archive, &value, sizeof value);
  } else if constexpr (std::is_aggregate_v<T> && travel_of<T>() <= Travel::opaque) {
    serialize_fields(archive, value, std::make_index_sequence<initialiser_count<T>()>{});
  } else {
    must_travel<T>();
  }
}

/// cereal calls this before it takes a value, even one that brings a function of its own.
template <Archive A, ForeignHashTable T>
  requires(!HasSerializeMember<T>)
void prologue(A& /*archive*/, const T& /*table*/) {
  must_travel<T>();
}

template <Archive A, class T>
void serialize(A& /*archive*/, T*& /*pointer*/) {
  must_travel<T*>();
}

template <Archive A, class F>
void serialize_function(A& archive, F&& function) {
  if constexpr (!std::is_empty_v<std::remove_reference_t<F>>) archive(function);
}

template <Archive A, Adaptor T>
void serialize(A& archive, T& adaptor) {
  if constexpr (is_instance<T, std::priority_queue>) {
    serialize_function(archive, comparison_of(adaptor));
  }
  archive(container_of(adaptor));
}

/// Set in a hash table's size if its buckets follow. In a checkpoint of format 1 they may not.
inline constexpr std::uint64_t with_buckets = std::uint64_t{1} << 63U;

template <HashTable T>
void serialize(Writer& writer, T& table) {
  writer(table.size() | with_buckets, table.bucket_count(), table.max_load_factor());
  serialize_function(writer, table.hash_function());
  serialize_function(writer, table.key_eq());
  for (const auto& entry : table) {
    if constexpr (requires { typename T::mapped_type; }) {
      writer(entry.first, entry.second);
    } else {
      writer(entry);
    }
  }
}

template <HashTable T>
void serialize(Reader& reader, T& table) {
  std::uint64_t size = 0;
  reader(size);
  std::size_t buckets = size;
  float max_load = table.max_load_factor();
  auto hash = table.hash_function();
  auto equal = table.key_eq();
  if ((size & with_buckets) != 0) {
    reader(buckets, max_load);
    serialize_function(reader, hash);
    serialize_function(reader, equal);
  }
  std::vector<typename EntryOf<T>::type> entries;
  for (size &= ~with_buckets; size > 0; --size) {
    typename EntryOf<T>::type entry{};
    reader(entry);
    entries.push_back(std::move(entry));
  }
  table = T(0, hash, equal, table.get_allocator());
  rebuild(table, buckets, max_load, std::move(entries));
}

/// What a vector holds in one piece.
template <class T>
concept BitwiseElement = !std::same_as<T, bool> && Bitwise<T>;

template <BitwiseElement T>
void save(Writer& writer, const std::vector<T>& values) {
  const Bytes bytes = std::as_bytes(std::span(values));
  if constexpr (Appendable<T>) {
    if (bytes.size() >= long_vector && writer.send_ahead(bytes, sizeof(T), append_id<T>)) {
      return;
    }
  }
  writer(values.size());
  writer.write(bytes.data(), bytes.size());
}

template <BitwiseElement T>
void load(Reader& reader, std::vector<T>& values) {
  std::size_t size = 0;
  reader(size);
  if ((size & gone_ahead) != 0) {
    values = std::move(*static_cast<std::vector<T>*>(take_vector(size & ~gone_ahead).get()));
  } else {
    values.resize(size);
    reader.read(values.data(), size * sizeof(T));
  }
}

template <class T>
void save(Writer& writer, const net::Buffer<T>& buffer) {
  writer.write(buffer.raw());
}

template <class T>
void load(Reader& reader, net::Buffer<T>& buffer) {
  reader.read(buffer.raw());
}

struct EncodedSize {
  std::size_t bytes = 0;
  std::size_t buffer_bytes = 0;  ///< Of the buffers and vectors that go with it, and not in it.
};

/// What an archive would write as its very bytes.
template <class T>
concept Verbatim = Bitwise<T> && (std::is_arithmetic_v<T> || LeftToUs<T>);

/// Most spawns' arguments are such, and an archive costs more to set up than they do to copy.
template <class T>
inline constexpr bool is_verbatim_tuple = false;
template <Verbatim First, Verbatim... Rest>
inline constexpr bool is_verbatim_tuple<std::tuple<First, Rest...>> = true;

/// Writes `value` at `out`, or only measures it if `out` is null.
template <class T>
EncodedSize encode_for(int buffers_go_to, const T& value, std::byte* out, Heading heading = {}) {
  if constexpr (is_verbatim_tuple<T>) {
    std::size_t size = 0;
    const auto write = [&](const auto& part) {
      if (out != nullptr) std::memcpy(out + size, &part, sizeof part);
      size += sizeof part;
    };
    std::apply([&](const auto&... parts) { (write(parts), ...); }, value);
    return {size};
  } else if constexpr (!Bitwise<T>) {
    Writer writer(out, buffers_go_to, heading);
    writer(value);
    return {writer.size(), writer.buffer_bytes()};
  } else if constexpr (std::is_empty_v<T>) {
    return {};
  } else {
    if (out != nullptr) std::memcpy(out, &value, sizeof value);
    return {sizeof value};
  }
}

/// The same for any node, and so with a copy of its buffers. Returns its size.
template <class T>
std::size_t encode(const T& value, std::byte* out) {
  return encode_for(copy_buffers, value, out).bytes;
}

template <class T>
std::vector<std::byte> encoded(const T& value) {
  std::vector<std::byte> bytes(encode(value, nullptr));
  encode(value, bytes.data());
  return bytes;
}

template <class T>
T decode(Bytes bytes) {
  T value{};
  if constexpr (is_verbatim_tuple<T>) {
    const auto read = [&](auto& part) {
      if (bytes.size() < sizeof part) Reader::overrun();
      std::memcpy(static_cast<void*>(&part), bytes.data(), sizeof part);
      bytes = bytes.subspan(sizeof part);
    };
    std::apply([&](auto&... parts) { (read(parts), ...); }, value);
  } else if constexpr (!Bitwise<T>) {
    Reader reader(bytes);
    reader(value);
  } else if constexpr (!std::is_empty_v<T>) {
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  }
  return value;
}

}  // namespace orrery::detail

/// Ours go before cereal's own, which lose the order.
template <orrery::detail::Archive A, class T>
  requires orrery::detail::Adaptor<T> || orrery::detail::HashTable<T>
struct cereal::specialize<A, T, cereal::specialization::non_member_serialize> {};

CEREAL_SETUP_ARCHIVE_TRAITS(orrery::detail::Reader, orrery::detail::Writer)
