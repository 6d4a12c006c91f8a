#pragma once

// Values as a checkpoint holds them, in a subset of CBOR (RFC 8949). Unlike a message, a value is
// read by another build, so nothing of its layout in memory is kept and its shape is checked.

#include <orrery/array.hpp>
#include <orrery/node.hpp>
#include <orrery/random.hpp>

#include <chrono>
#include <complex>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace orrery::detail::checkpoint {

/// An array that saved values may refer to, and the number of its section.
struct KnownArray {
  std::uint32_t section = 0;
  ArrayHandle handle;
};

/// A value that is kept encoded.
struct Item {
  std::string bytes;
};

template <class T>
inline constexpr bool is_buffer = false;
template <class T>
inline constexpr bool is_buffer<Buffer<T>> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
concept FixedList = std::is_array_v<T> || is_std_array<T>;

template <class T>
concept Container = !HasSerializeMember<T> && requires(T& all, typename T::value_type one) {
  all.size();
  all.clear();
  all.insert(all.end(), std::move(one));
};

template <class Archive, class T, std::size_t... I>
void visit_members(Archive& archive, T& aggregate, std::index_sequence<I...> /*members*/) {
  namespace pfr = boost::pfr::detail;
  auto members = pfr::tie_as_tuple(aggregate, pfr::size_t_<sizeof...(I)>{});
  archive(pfr::sequence_tuple::get<I>(members)...);
}

/// Shows `archive` the fields of whatever is saved as a record.
template <class Archive, class T>
void visit_fields(Archive& archive, T& value) {
  if constexpr (HasSerializeMember<T>) {
    cereal::access::member_serialize(archive, value);
  } else if constexpr (std::same_as<T, Random>) {
    RandomAccess::serialize(archive, value);
  } else if constexpr (is_instance<T, std::tuple> || is_instance<T, std::pair>) {
    std::apply(archive, value);
  } else if constexpr (is_instance<T, std::complex>) {
    auto& parts = reinterpret_cast<typename T::value_type(&)[2]>(value);
    archive(parts[0], parts[1]);
  } else if constexpr (Adaptor<T>) {
    archive(container_of(value));
  } else if constexpr (!std::is_empty_v<T>) {
    static_assert(std::is_aggregate_v<T>,
                  "orrery: this type cannot be saved in a checkpoint. Make it an aggregate, or "
                  "give it `template <class A> void serialize(A& a) { a(members...); }`.");
    visit_members(archive, value, std::make_index_sequence<initialiser_count<T>()>{});
  }
}

class Encoder {
 public:
  using is_saving = std::true_type;
  using is_loading = std::false_type;

  explicit Encoder(std::span<const KnownArray> arrays = {}) : arrays_(arrays) {}

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  void begin_record();
  void end_record();
  void put_bytes(std::string_view bytes);

  std::string& bytes() { return bytes_; }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      put(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::same_as<T, bool> || std::floating_point<T>) {
      put_simple(value);
    } else if constexpr (std::same_as<T, char>) {
      put_unsigned(static_cast<unsigned char>(value));
    } else if constexpr (std::signed_integral<T>) {
      put_signed(value);
    } else if constexpr (std::unsigned_integral<T>) {
      put_unsigned(value);
    } else if constexpr (is_instance<T, std::chrono::duration>) {
      put(value.count());
    } else if constexpr (std::same_as<T, std::string>) {
      put_bytes(value);
    } else if constexpr (std::same_as<T, Item>) {
      bytes_ += value.bytes;
    } else if constexpr (std::derived_from<T, AnyRef>) {
      put_address(RefAccess::address(value));
    } else if constexpr (is_instance<T, Array>) {
      put_array(value.handle());
    } else if constexpr (is_instance<T, std::optional>) {
      begin_list(value ? 1 : 0);
      if (value) put(*value);
    } else if constexpr (HashTable<T>) {
      begin_record();
      (*this)(value.bucket_count(), value.max_load_factor());
      put_list(value);
      end_record();
    } else if constexpr (FixedList<T> || Container<T> || is_buffer<T>) {
      put_list(value);
    } else {
      put_record(value);
    }
  }

  template <class T>
  void put_list(const T& list) {
    if constexpr (!HashTable<T> && requires { typename T::hasher; }) must_travel<T>();
    begin_list(std::size(list));
    for (const auto& element : list) put<std::ranges::range_value_t<T>>(element);
  }

  template <class T>
  void put_record(const T& value) {
    begin_record();
    if constexpr (is_instance<T, std::variant>) {
      std::visit([&](const auto& held) { (*this)(value.index(), held); }, value);
    } else {
      visit_fields(*this, const_cast<T&>(value));  // `serialize` serves both directions.
    }
    end_record();
  }

  void put_simple(bool truth);
  void put_simple(float number);
  void put_simple(double number);
  void put_signed(std::int64_t number);
  void put_unsigned(std::uint64_t number);
  void put_address(const Address& address);
  void put_array(const ArrayHandle& array);
  void begin_list(std::size_t size);
  std::uint32_t section_of(HostId host) const;

  std::span<const KnownArray> arrays_;
  std::string bytes_;
};

/// Throws `std::runtime_error` where the bytes are not what is asked for.
class Decoder {
 public:
  using is_saving = std::false_type;
  using is_loading = std::true_type;

  explicit Decoder(std::string_view bytes, std::span<const KnownArray> arrays = {})
      : arrays_(arrays), rest_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

  void begin_record();
  void end_record();
  std::string_view get_bytes();
  /// Passes over one value, and gives its encoding.
  std::string_view skip();
  bool done() const { return rest_.empty(); }

 private:
  struct Buckets {
    std::size_t count = 0;
    float max_load = 1;
  };

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read<std::underlying_type_t<T>>());
    } else if constexpr (std::same_as<T, bool> || std::floating_point<T>) {
      get_simple(value);
    } else if constexpr (std::same_as<T, char>) {
      value = static_cast<char>(read<unsigned char>());
    } else if constexpr (std::signed_integral<T>) {
      value = static_cast<T>(get_signed(std::numeric_limits<T>::max()));
    } else if constexpr (std::unsigned_integral<T>) {
      value = static_cast<T>(get_unsigned(std::numeric_limits<T>::max()));
    } else if constexpr (is_instance<T, std::chrono::duration>) {
      value = T(read<typename T::rep>());
    } else if constexpr (std::same_as<T, std::string>) {
      value = get_bytes();
    } else if constexpr (std::same_as<T, Item>) {
      value.bytes = skip();
    } else if constexpr (std::derived_from<T, AnyRef>) {
      value = RefAccess::make<T>(get_address());
    } else if constexpr (is_instance<T, Array>) {
      value = T(get_array());
    } else if constexpr (is_instance<T, std::optional>) {
      value.reset();
      if (begin_list(0, 1) == 1) value = read<typename T::value_type>();
    } else if constexpr (FixedList<T> || Container<T> || is_buffer<T>) {
      get_list(value);
    } else {
      get_record(value);
    }
  }

  template <class T>
  void get_list(T& list) {
    if constexpr (FixedList<T>) {
      begin_list(std::size(list), std::size(list));
      for (auto& element : list) get(element);
    } else if constexpr (is_buffer<T>) {
      list = make_buffer<std::ranges::range_value_t<T>>(begin_list());
      for (auto& element : list) get(element);
    } else {
      // A hash table's list is in a record, after what gives its order.
      const std::optional<Buckets> buckets = begin_hash_table();
      get_entries(list, buckets);
      if (buckets) end_record();
    }
  }

  template <class T>
  void get_entries(T& list, [[maybe_unused]] const std::optional<Buckets>& buckets) {
    using Entry = typename EntryOf<T>::type;
    if constexpr (HashTable<T>) {
      if (buckets) {
        std::vector<Entry> entries;
        get_entries(entries, std::nullopt);
        list = T(0, list.hash_function(), list.key_eq(), list.get_allocator());
        return rebuild(list, buckets->count, buckets->max_load, std::move(entries));
      }
    }
    const std::size_t size = begin_list();
    list.clear();
    if constexpr (requires { list.reserve(size); }) list.reserve(size);
    for (std::size_t i = 0; i < size; ++i) list.insert(list.end(), read<Entry>());
  }

  template <class T>
  void get_record(T& value) {
    begin_record();
    if constexpr (is_instance<T, std::variant>) {
      get_alternative(value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else {
      visit_fields(*this, value);
    }
    end_record();
  }

  template <class T, std::size_t... I>
  void get_alternative(T& variant, std::index_sequence<I...> /*alternatives*/) {
    const std::uint64_t held = get_unsigned(sizeof...(I) - 1);
    ((held == I ? get(variant.template emplace<I>()) : void()), ...);
  }

  void get_simple(bool& truth);
  void get_simple(float& number);
  void get_simple(double& number);
  std::int64_t get_signed(std::int64_t most);
  std::uint64_t get_unsigned(std::uint64_t most);
  std::optional<Buckets> begin_hash_table();
  Address get_address();
  ArrayHandle get_array();
  std::size_t begin_list(std::size_t least = 0, std::size_t most = SIZE_MAX);
  const ArrayHandle& array_of(std::uint32_t section) const;

  std::span<const KnownArray> arrays_;
  std::string_view rest_;
};

}  // namespace orrery::detail::checkpoint
