#pragma once

// Which elements a timeline may move without being asked: those for which the compiler can see that
// nothing is lost, and that no code of the model's runs. A class could hide a pointer, a
// `serialize` leave state out, and a destructor close a file.

#include <orrery/array.hpp>
#include <orrery/detail/checkpoint/archive.hpp>
#include <orrery/event_id.hpp>
#include <orrery/random.hpp>

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

namespace orrery::detail {

template <class T, template <class...> class... Templates>
inline constexpr bool is_instance_of_any = (is_instance<T, Templates> || ...);

/// Those that arrive as they were, in their order too.
template <class T>
concept FaithfulContainer =
    Adaptor<T> || HashTable<T> ||
    is_instance_of_any<T, std::basic_string, std::vector, std::deque, std::list, std::map, std::set,
                       std::optional, std::variant, std::pair, std::tuple>;

// The codec refers to each member of an aggregate, which for a bit-field or a volatile one stops
// the compilation. This finds out softly.
template <class... Members>
  requires(!std::is_volatile_v<Members> && ...)
void refer_to(Members&... /*members*/) {}

inline constexpr std::size_t most_tied_members = 32;
#define ORRERY_CAN_TIE(z, count, unused)                                                      \
  template <class T>                                                                          \
  auto can_tie(T& aggregate, std::integral_constant<std::size_t, count> /*members*/) {        \
    [[maybe_unused]] auto& [BOOST_PP_ENUM_PARAMS(count, member)] = aggregate;                 \
    return std::bool_constant<requires { refer_to(BOOST_PP_ENUM_PARAMS(count, member)); }>(); \
  }
BOOST_PP_REPEAT_FROM_TO(1, 33, ORRERY_CAN_TIE, ~)
#undef ORRERY_CAN_TIE

/// Either would take away the move assignment that the compiler gives, which cannot throw where
/// copying a container can. And one that is written by hand takes away the copy constructor.
template <class T>
concept DeclaresNoDestructorOrAssignment =
    std::is_copy_constructible_v<T> && std::is_nothrow_move_assignable_v<T> &&
    !std::is_nothrow_copy_assignable_v<T>;

/// `Open` are the aggregates being examined already, which ends the recursion for a tree.
template <class T, class... Open>
consteval bool is_plainly_whole();

template <class Aggregate, class... Open>
struct WholePartOf {
  template <class Part>
  static consteval bool holds() {
    // The codec takes a base class only along with all the other bytes.
    if constexpr (std::is_base_of_v<Part, Aggregate> && !std::is_trivially_copyable_v<Aggregate>) {
      return false;
    } else {
      return is_plainly_whole<Part, Aggregate, Open...>();
    }
  }
};

/// A container's elements, and its allocator, hash and comparison, which have to have no state.
template <class... Open, template <class...> class Container, class... Arguments>
consteval bool has_whole_arguments(std::type_identity<Container<Arguments...>> /*type*/) {
  return ((is_instance<Arguments, std::allocator> ||
           (std::is_empty_v<Arguments> && std::is_trivially_copyable_v<Arguments>) ||
           is_plainly_whole<Arguments, Open...>()) &&
          ...);
}

/// For an aggregate that has no base class, and is not copied as bytes.
template <class T>
consteval bool moves_by_members() {
  if constexpr (DeclaresNoDestructorOrAssignment<T> && travel_of<T>() == Travel::encoded &&
                initialiser_count<T>() - 1 < most_tied_members) {
    using Count = std::integral_constant<std::size_t, initialiser_count<T>()>;
    return decltype(can_tie(std::declval<T&>(), Count()))::value;
  } else {
    return false;
  }
}

template <class T, class... Open>
concept WholeAggregate = !std::is_union_v<T> && is_aggregate_of<T, WholePartOf<T, Open...>>() &&
                         (std::is_trivially_copyable_v<T> || moves_by_members<T>());

template <class T, class... Open>
consteval bool is_plainly_whole() {
  if constexpr (!std::is_copy_assignable_v<T>) {
    return false;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> ||
                       is_instance_of_any<T, Ref, Array> || std::same_as<T, AnyRef> ||
                       std::same_as<T, Random> || std::same_as<T, EventId> ||
                       (std::same_as<T, Open> || ...)) {
    return true;
  } else if constexpr (FaithfulContainer<T>) {
    return has_whole_arguments<Open...>(std::type_identity<T>());
  } else if constexpr (checkpoint::is_std_array<T>) {
    return is_plainly_whole<typename T::value_type, Open...>();
  } else {
    return WholeAggregate<T, Open...>;
  }
}

template <class T>
consteval bool moves_unasked() {
  if constexpr (requires { T::gathers; }) {
    static_assert(!T::gathers || Serializable<T>,
                  "orrery: an element that gathers has to be Serializable.");
    return T::gathers;
  } else if constexpr (is_plainly_whole<T>()) {
    return Serializable<T>;
  } else {
    return false;
  }
}

}  // namespace orrery::detail
