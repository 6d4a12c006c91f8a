#pragma once

// Decides at compile time whether a type can be sent, and whether a copy of its bytes will do.

#include <orrery/detail/containers.hpp>
#include <orrery/net/buffer.hpp>

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/complex.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <algorithm>
#include <concepts>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <span>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

namespace orrery::detail {

/// How a type travels, or why it cannot. A compound type takes the last that any part does.
enum class Travel { bitwise, encoded, opaque, unordered, c_array, pointer };

/// Set for the types that have `save` and `load` for our archives alone.
template <class T>
inline constexpr bool has_own_codec = false;
template <class T>
inline constexpr bool has_own_codec<net::Buffer<T>> = true;

template <class T>
concept KnownToCereal =
    cereal::traits::is_output_serializable<T, cereal::BinaryOutputArchive>::value;

template <class T>
concept HasSerializeMember =
    cereal::traits::has_member_serialize<T, cereal::BinaryOutputArchive>::value;

template <class T>
concept PointsElsewhere =
    std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::ranges::enable_borrowed_range<T> ||
    (!std::is_aggregate_v<T> && !HasSerializeMember<T> &&
     (std::input_or_output_iterator<T> ||
      (std::ranges::enable_view<T> && !is_instance<T, std::optional>))) ||
    is_instance<T, std::initializer_list> || is_instance<T, std::reference_wrapper> ||
    std::same_as<T, std::error_code> || std::same_as<T, std::error_condition>;

/// `Open` are the aggregates being examined already, which ends the recursion for a tree.
template <class T, class... Open>
consteval Travel travel_of();

// An aggregate's members are examined by initialising it from probes. Unlike structured bindings,
// that fails softly, and it sees into C arrays. No probe is ever called, but clang warns of one
// that has no body.

template <std::size_t>
struct AnyMember {
  template <class Member>
  operator Member() const {
    std::abort();
  }
};

/// It converts to the members for which `Test::holds`. The other conversions are private, not
/// deleted, or clang would go on to the first part of such a member, and judge by that alone.
template <std::size_t, class Test>
struct MemberThat {
  template <class Member>
    requires(Test::template holds<Member>())
  operator Member() const {
    std::abort();
  }

 private:
  /// With `&&` it is as good a match as a variant's constructor, which would pick another type.
  template <class Member>
    requires(!Test::template holds<Member>())
  operator Member() &&;
};

template <class T, class Test, std::size_t... I>
consteval bool takes_members_that(std::index_sequence<I...> /*each*/) {
  return requires { T{MemberThat<I, Test>{}...}; };
}

template <Travel Limit, class... Open>
struct TravelsUpTo {
  template <class Member>
  static consteval bool holds() {
    return travel_of<Member, Open...>() <= Limit;
  }
};

template <class T, std::size_t... I>
consteval bool takes_initialisers(std::index_sequence<I...> /*each*/) {
  return requires { T{AnyMember<I>{}...}; };
}

/// A C array counts once for each element. Members after the first thousand or so go unexamined.
template <class T, std::size_t Count = 0, std::size_t Stride = 1>
consteval std::size_t initialiser_count() {
  if constexpr (Stride == 0 || Count > 1000) {
    return Count;
  } else if constexpr (takes_initialisers<T>(std::make_index_sequence<Count + Stride>{})) {
    return initialiser_count<T, Count + Stride, Stride * 2>();
  } else {
    return initialiser_count<T, Count, Stride / 2>();
  }
}

template <class T, std::size_t... Before, std::size_t... After>
consteval bool takes_braces_between(std::index_sequence<Before...> /*before*/,
                                    std::index_sequence<After...> /*after*/) {
  return requires { T{AnyMember<Before>{}..., {}, AnyMember<After>{}...}; };
}

/// A pair of braces takes a whole C array, and so leaves too many initialisers after it.
template <class T, std::size_t Count, std::size_t Position = 0>
consteval bool has_c_array() {
  if constexpr (Position + 1 >= Count) {
    return false;
  } else if constexpr (takes_braces_between<T>(std::make_index_sequence<Position>{},
                                               std::make_index_sequence<Count - Position - 1>{})) {
    return has_c_array<T, Count, Position + 1>();
  } else {
    return true;
  }
}

template <class T, Travel Limit, class... Open, std::size_t... I>
consteval Travel travel_of_members(std::index_sequence<I...> members) {
  if constexpr (takes_members_that<T, TravelsUpTo<Limit, Open...>>(std::index_sequence<I...>{}) ||
                Limit == Travel::pointer) {
    return Limit;
  } else {
    return travel_of_members<T, static_cast<Travel>(static_cast<int>(Limit) + 1), Open...>(members);
  }
}

template <class T>
inline constexpr Travel at_best =
    std::is_trivially_copyable_v<T> ? Travel::bitwise : Travel::encoded;

template <class T, class... Open>
consteval Travel travel_of_aggregate() {
  constexpr std::size_t count = initialiser_count<T>();
  constexpr Travel travel =
      travel_of_members<T, at_best<T>, T, Open...>(std::make_index_sequence<count>{});
  if constexpr (travel == Travel::encoded) {
    return has_c_array<T, count>() ? Travel::c_array : travel;
  } else {
    return travel;
  }
}

/// Pairs, tuples and variants.
template <class... Open, template <class...> class Compound, class... Parts>
consteval Travel travel_of_parts(std::type_identity<Compound<Parts...>> /*type*/) {
  return std::max({at_best<Compound<Parts...>>, travel_of<std::remove_cv_t<Parts>, Open...>()...});
}

/// For what orders or hashes a container's elements, which goes with them if it has any state.
template <class F>
consteval Travel travel_of_function() {
  if constexpr (std::is_empty_v<F>) {
    return Travel::encoded;
  } else {
    return std::max(Travel::encoded, travel_of<F>());
  }
}

template <class T, class... Open>
consteval Travel travel_of() {
  if constexpr (PointsElsewhere<T> || std::is_reference_v<T>) {
    return Travel::pointer;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return Travel::bitwise;
  } else if constexpr (!std::is_default_constructible_v<T>) {
    return Travel::opaque;
  } else if constexpr ((std::same_as<T, Open> || ...) || has_own_codec<T> ||
                       HasSerializeMember<T>) {
    return Travel::encoded;
  } else if constexpr (is_instance<T, std::priority_queue>) {
    return std::max(travel_of<typename T::container_type, Open...>(),
                    travel_of_function<typename T::value_compare>());
  } else if constexpr (Adaptor<T>) {
    return std::max(Travel::encoded, travel_of<typename T::container_type, Open...>());
  } else if constexpr (HashTable<T>) {
    return std::max({travel_of<typename T::value_type, Open...>(),
                     travel_of_function<typename T::hasher>(),
                     travel_of_function<typename T::key_equal>()});
  } else if constexpr (ForeignHashTable<T>) {
    return Travel::unordered;
  } else if constexpr (!KnownToCereal<T>) {
    if constexpr (std::is_aggregate_v<T>) {
      return travel_of_aggregate<T, Open...>();
    } else {
      return std::is_trivially_copyable_v<T> ? Travel::bitwise : Travel::opaque;
    }
  } else if constexpr (requires { typename T::value_type; }) {
    return std::max(at_best<T>, travel_of<typename T::value_type, Open...>());
  } else if constexpr (
      requires { sizeof(std::tuple_size<T>); } || requires { sizeof(std::variant_size<T>); }) {
    return travel_of_parts<Open...>(std::type_identity<std::remove_cv_t<T>>{});
  } else {
    return std::is_empty_v<T> ? at_best<T> : Travel::encoded;
  }
}

template <class T>
concept Bitwise = travel_of<T>() == Travel::bitwise;

/// Whether `T` is an aggregate that has no codec of its own, and `Test::holds` for all its members.
template <class T, class Test>
consteval bool is_aggregate_of() {
  if constexpr (std::is_aggregate_v<T> && !KnownToCereal<T> && !HasSerializeMember<T>) {
    constexpr std::size_t count = initialiser_count<T>();
    return count <= 1000 && takes_members_that<T, Test>(std::make_index_sequence<count>{});
  } else {
    return false;
  }
}

/// True for what can be sent. For anything else it stops the compilation with advice, and is false
/// so that the caller can spare the user the errors that would follow.
template <class T>
consteval bool must_travel() {
  constexpr Travel travel = travel_of<T>();
  static_assert(travel != Travel::pointer,
                "orrery: a pointer, iterator or view cannot travel to another node. Send the data "
                "itself (std::string, std::vector, orrery::Buffer), an index or an orrery::Ref.");
  static_assert(travel != Travel::unordered,
                "orrery: this hash table would arrive in another order, and results would depend "
                "on it. Use std::unordered_map, std::map or their sets.");
  static_assert(travel != Travel::c_array,
                "orrery: a C array cannot travel inside a type that is not trivially copyable. "
                "Use std::array.");
  static_assert(travel != Travel::opaque,
                "orrery: this type cannot travel. Make it an aggregate, or give it a default "
                "constructor and `template <class A> void serialize(A& a) { a(members...); }`.");
  return travel <= Travel::encoded;
}

/// The type in which an argument travels: its own, but a string for a string literal.
template <class T>
using Carried = std::conditional_t<std::is_array_v<std::remove_reference_t<T>> &&
                                       std::same_as<std::decay_t<T>, const char*>,
                                   std::string, std::remove_cvref_t<T>>;

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
inline constexpr bool destroys_awaited_temporaries_twice = true;
#else
inline constexpr bool destroys_awaited_temporaries_twice = false;
#endif

/// For every function that returns a task, with the deduced types of its forwarding references.
template <class... Arguments>
consteval void refuse_unsafe_temporaries() {
  static_assert(
      !destroys_awaited_temporaries_twice ||
          !((std::is_aggregate_v<Arguments> && !std::is_trivially_destructible_v<Arguments>) ||
            ...),
      "orrery: g++ 12 destroys a temporary like Greet{\"world\"} twice inside co_await. "
      "Write ask<Greet>(\"world\"), or pass a named variable.");
}

}  // namespace orrery::detail
