#pragma once

// Standard containers whose order is part of their state, though their elements do not give it.

#include <algorithm>
#include <cstddef>
#include <queue>
#include <stack>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace orrery::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept Adaptor =
    is_instance<T, std::queue> || is_instance<T, std::stack> || is_instance<T, std::priority_queue>;

/// What holds an adaptor's elements. A heap is restored as it lay, so that equal priorities leave
/// in the order in which they would have.
template <Adaptor T>
typename T::container_type& container_of(T& adaptor) {
  struct Heir : T {
    static auto member() { return &Heir::c; }
  };
  return adaptor.*Heir::member();
}

template <class... Arguments>
auto& comparison_of(std::priority_queue<Arguments...>& queue) {
  struct Heir : std::priority_queue<Arguments...> {
    static auto member() { return &Heir::comp; }
  };
  return queue.*Heir::member();
}

template <class T>
concept HashTable =
    is_instance<T, std::unordered_set> || is_instance<T, std::unordered_map> ||
    is_instance<T, std::unordered_multiset> || is_instance<T, std::unordered_multimap>;

/// An element of a container, as it can be read into.
template <class T>
struct EntryOf : std::type_identity<typename T::value_type> {};
template <class T>
  requires requires { typename T::mapped_type; }
struct EntryOf<T> : std::type_identity<std::pair<typename T::key_type, typename T::mapped_type>> {};

/// A hash table whose order we know no way to restore.
template <class T>
concept ForeignHashTable = !HashTable<T> && requires { typename T::hasher; };

/// Makes the empty `table` iterate over `entries` in their order, and grow as the table did that
/// they are from. With the same buckets, libstdc++ puts a new key ahead of the others, and a
/// repeated one behind its hint.
template <HashTable T>
void rebuild(T& table, std::size_t buckets, float max_load,
             std::vector<typename EntryOf<T>::type> entries) {
  // A table whose limit has just been lowered grows at its next insertion, which is none of these.
  const bool overfull =
      static_cast<double>(entries.size()) > static_cast<double>(buckets) * max_load;
  table.max_load_factor(overfull ? static_cast<float>(entries.size()) : max_load);
  if (buckets > table.bucket_count()) table.rehash(buckets);
  const auto same_key = [equal = table.key_eq()](const auto& one, const auto& other) {
    if constexpr (requires { typename T::mapped_type; }) {
      return equal(one.first, other.first);
    } else {
      return equal(one, other);
    }
  };
  for (std::size_t end = entries.size(); end > 0;) {
    std::size_t begin = end - 1;
    while (begin > 0 && same_key(entries[begin - 1], entries[begin])) --begin;
    auto hint = table.end();
    for (std::size_t i = begin; i < end; ++i) hint = table.insert(hint, std::move(entries[i]));
    end = begin;
  }
  if (overfull) table.max_load_factor(max_load);
}

}  // namespace orrery::detail
