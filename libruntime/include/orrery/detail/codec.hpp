#pragma once

// Turns values into bytes and back. Both ends run one program, so there is nothing to negotiate.

#include <orrery/detail/travel.hpp>

#include <boost/pfr/detail/core17_generated.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace orrery::detail {

using Bytes = std::span<const std::byte>;

/// In place of a node: the buffers of this value stay with their owner, and their bytes are copied.
inline constexpr int copy_buffers = -1;

/// Writes a value, or only measures it if `out` is null.
class Writer : public cereal::OutputArchive<Writer, cereal::AllowEmptyClassElision> {
 public:
  Writer(std::byte* out, int buffers_go_to)
      : OutputArchive(this), out_(out), buffers_go_to_(buffers_go_to) {}

  void write(const void* data, std::size_t size) {
    if (out_ != nullptr && size != 0) std::memcpy(out_ + size_, data, size);
    size_ += size;
  }
  void write(const net::RawBuffer& buffer);
  std::size_t size() const { return size_; }
  std::size_t buffer_bytes() const { return buffer_bytes_; }

 private:
  std::byte* out_;
  int buffers_go_to_;
  std::size_t size_ = 0;
  std::size_t buffer_bytes_ = 0;
};

class Reader : public cereal::InputArchive<Reader, cereal::AllowEmptyClassElision> {
 public:
  explicit Reader(Bytes bytes) : InputArchive(this), rest_(bytes) {}

  void read(void* data, std::size_t size) {
    if (size > rest_.size()) overrun();
    if (size != 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }
  void read(net::RawBuffer& buffer);

 private:
  [[noreturn]] static void overrun();

  Bytes rest_;
};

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
concept LeftToUs =
    (std::is_class_v<T> || std::is_union_v<T>) && !has_own_codec<T> && !Adaptor<T> &&
    !HashTable<T> && (!KnownToCereal<T> || (ForeignHashTable<T> && !HasSerializeMember<T>));

/// What a `serialize` member hands over is seen here for the first time, and so may yet be refused.
template <Archive A, LeftToUs T>
void serialize(A& archive, T& value) {
  if constexpr (Bitwise<T>) {
    transfer(archive, &value, sizeof value);
  } else if constexpr (std::is_aggregate_v<T> && travel_of<T>() <= Travel::opaque) {
    serialize_fields(archive, value, std::make_index_sequence<initialiser_count<T>()>{});
  } else {
    must_travel<T>();
  }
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

// cereal copies a vector in one piece only if it holds numbers.
template <class T>
concept BitwiseNonNumber = !std::is_arithmetic_v<T> && Bitwise<T>;

template <BitwiseNonNumber T>
void save(Writer& writer, const std::vector<T>& values) {
  writer(values.size());
  writer.write(values.data(), values.size() * sizeof(T));
}

template <BitwiseNonNumber T>
void load(Reader& reader, std::vector<T>& values) {
  std::size_t size = 0;
  reader(size);
  values.resize(size);
  reader.read(values.data(), size * sizeof(T));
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
  std::size_t buffer_bytes = 0;  ///< Of the buffers that go with the value, and not in it.
};

/// Writes `value` at `out`, or only measures it if `out` is null.
template <class T>
EncodedSize encode_for(int buffers_go_to, const T& value, std::byte* out) {
  if constexpr (!Bitwise<T>) {
    Writer writer(out, buffers_go_to);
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
  if constexpr (!Bitwise<T>) {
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
  requires orrery::detail::Adaptor<T> || orrery::detail::HashTable<T> ||
           (orrery::detail::ForeignHashTable<T> && orrery::detail::LeftToUs<T>)
struct cereal::specialize<A, T, cereal::specialization::non_member_serialize> {};

CEREAL_SETUP_ARCHIVE_TRAITS(orrery::detail::Reader, orrery::detail::Writer)
