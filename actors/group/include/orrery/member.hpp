#pragma once

#include <orrery/detail/group/collective.hpp>
#include <orrery/detail/group/visit.hpp>
#include <orrery/exact_sum.hpp>
#include <orrery/meeting.hpp>
#include <orrery/operations.hpp>

#include <map>

namespace orrery {

using graph::Collective;
using graph::Mesh;
using graph::Schedule;
using graph::Tour;

/// The members of a group did not make the same call. `what()` says who called what.
class CollectiveMismatch : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// An actor's place in a group, and its way to the collectives.
///
/// Every member has to make the same calls in the same order. A call starts at once, and several
/// may be under way together. Most come in two forms. One moves blocks of one size between spans,
/// or named vectors, arrays or `Buffer`s, of trivially copyable elements, which have to stay until
/// the call has ended. The other takes and gives values of any message type, whose sizes may
/// differ. Unless given a `Schedule`, each takes the cheapest for the machine.
class Member {
  using Choice = std::optional<Schedule>;
  template <class V>
  using Value = detail::Carried<V>;
  template <class R>
  using ElementOf = detail::ElementOf<R>;
  template <class V, class Op>
  using Folded = typename detail::Reduction<Value<V>, std::decay_t<Op>>::Result;

 public:
  explicit Member(detail::MembershipPointer membership) : membership_(std::move(membership)) {}

  int rank() const;
  int size() const { return mesh().members(); }
  Mesh mesh() const;
  int row() const { return rank() / mesh().columns; }
  int column() const { return rank() % mesh().columns; }

  /// The schedule that a collective takes by default for blocks of `bytes`.
  Schedule pick(Collective collective, std::size_t bytes, int root = 0) const;

  /// Joins the members that give the same `colour` in a group, ranked by `key` and then by rank.
  Task<Member> split(int colour, int key = 0) const;

  /// Ends at no member before all have called it.
  Task<> barrier() const;

  /// The all-to-all broadcast that gives every member every block, in the order of the ranks.
  template <detail::PlainRange In, detail::OutputFor<In> Out>
  Task<> all_gather(In&& in, Out&& out, const Choice& schedule = {}) const {
    return move_blocks(Collective::all_to_all_broadcast, in, out, 0, schedule);
  }
  template <class V>
  Task<std::vector<Value<V>>> all_gather(V&& value, const Choice& schedule = {}) const {
    return move_values(Collective::all_to_all_broadcast, only(std::forward<V>(value)), 0, schedule);
  }

  /// The all-to-all broadcast that shows `see` each block as it passes, starting with the own,
  /// while the next is on its way. Blocks may differ in size; empty ones are not shown.
  template <detail::PlainRange Items, detail::Callback<Visitor<ElementOf<Items>>> See>
  Task<> visit(Items&& items, See&& see, Tour tour = Tour::ring) const {
    detail::refuse_unsafe_function<See>();
    return detail::execute_visit<ElementOf<Items>>(membership_, tour, items,
                                                   std::forward<See>(see));
  }

  /// Has each pair of items in the group meet once, and adds what each is given to its entry in
  /// `sums`. The order of the additions depends on nothing but the blocks' sizes and the tour.
  template <detail::PlainRange Items, detail::PlainRange Sums,
            detail::Callback<Meeting<ElementOf<Items>, ElementOf<Sums>>> Meet>
    requires requires(std::ranges::range_reference_t<Sums> entry) { entry += entry; }
  Task<> symmetric_visit(Items&& items, Sums&& sums, Meet&& meet, Tour tour = Tour::ring) const {
    detail::refuse_unsafe_function<Meet>();
    return detail::execute_symmetric_visit<ElementOf<Items>, ElementOf<Sums>>(
        membership_, tour, items, sums, std::forward<Meet>(meet));
  }

  /// Calls `present(i, other)` for each own element i and every other element in the group. Only
  /// whole blocks travel: within a member, indexing takes the place of motion.
  template <detail::PlainRange Items, std::invocable<std::size_t, const ElementOf<Items>&> Present>
  Task<> virtual_broadcast(Items&& elements, Present&& present, Tour tour = Tour::ring) const {
    detail::refuse_unsafe_function<Present>();
    detail::Presenter<ElementOf<Items>, std::decay_t<Present>> presenter{
        std::forward<Present>(present), std::ranges::size(elements), rank()};
    return visit(elements, presenter, tour);
  }

  /// Block j of member i's input becomes block i of member j's output.
  template <detail::PlainRange In, detail::OutputFor<In> Out>
  Task<> complete_exchange(In&& in, Out&& out, const Choice& schedule = {}) const {
    return move_blocks(Collective::complete_exchange, in, out, 0, schedule);
  }
  template <std::copyable V>
  Task<std::vector<V>> complete_exchange(std::vector<V> values, const Choice& schedule = {}) const {
    return move_values(Collective::complete_exchange, std::move(values), 0, schedule);
  }

  /// Takes values by destination, and gives those that were sent here, by sender.
  template <std::copyable V>
  Task<std::map<int, V>> sparse_exchange(std::map<int, V> outgoing) const {
    static_assert(detail::must_travel<V>());
    detail::ValuesOf<V> values;
    std::vector<int> destinations;
    for (auto& [destination, value] : outgoing) {
      destinations.push_back(destination);
      values.add(std::move(value));
    }
    const std::vector<int> senders = co_await detail::execute_sparse(
        membership_, detail::type_tag<V>, values, std::move(destinations));
    std::map<int, V> incoming;
    std::size_t slot = outgoing.size();
    for (const int sender : senders) incoming.emplace(sender, values.take(slot++));
    co_return incoming;
  }

  /// Only the root's input is read, in this and in `scatter`. It may be the output itself.
  template <detail::PlainRange In, detail::OutputFor<In> Out>
  Task<> broadcast(In&& in, Out&& out, int root, const Choice& schedule = {}) const {
    return move_blocks(Collective::broadcast, in, out, root, schedule);
  }
  template <class V>
  Task<Value<V>> broadcast(V&& value, int root, const Choice& schedule = {}) const {
    return detail::execute_value<Value<V>, detail::Reduction<Value<V>, detail::NoOperator>>(
        membership_, intent<Value<V>>(Collective::broadcast, root, schedule), true,
        accept(std::forward<V>(value)));
  }

  template <detail::PlainRange In, detail::OutputFor<In> Out>
  Task<> scatter(In&& in, Out&& out, int root, const Choice& schedule = {}) const {
    return move_blocks(Collective::scatter, in, out, root, schedule);
  }
  template <std::copyable V>
  Task<V> scatter(std::vector<V> values, int root, const Choice& schedule = {}) const {
    std::vector<V> own =
        co_await move_values(Collective::scatter, std::move(values), root, schedule);
    co_return std::move(own.front());
  }

  /// Only the root has an output, in this and in `reduce`.
  template <detail::PlainRange In, detail::OutputFor<In> Out>
  Task<> gather(In&& in, Out&& out, int root, const Choice& schedule = {}) const {
    return move_blocks(Collective::gather, in, out, root, schedule);
  }
  template <class V>
  Task<std::vector<Value<V>>> gather(V&& value, int root, const Choice& schedule = {}) const {
    return move_values(Collective::gather, only(std::forward<V>(value)), root, schedule);
  }

  /// Folds the members' inputs, element by element, in the order of the ranks. The brackets depend
  /// on the size of the group alone. The output may be the input itself. By `sum`, a single value
  /// gives its `SumOf`, and an output may have such elements; a total that does not fit throws.
  template <detail::PlainRange In, detail::PlainRange Out, detail::Operator<ElementOf<In>> Op>
    requires detail::FoldsInto<In, Out, Op>
  Task<> reduce(In&& in, Out&& out, Op&& op, int root, const Choice& schedule = {}) const {
    return fold_blocks(Collective::reduce, in, out, std::forward<Op>(op), root, schedule);
  }
  template <class V, detail::Operator<Value<V>> Op>
  Task<std::optional<Folded<V, Op>>> reduce(V&& value, Op&& op, int root,
                                            const Choice& schedule = {}) const {
    return fold_value<std::optional<Folded<V, Op>>>(Collective::reduce, std::forward<V>(value),
                                                    std::forward<Op>(op), root, schedule);
  }

  template <detail::PlainRange In, detail::PlainRange Out, detail::Operator<ElementOf<In>> Op>
    requires detail::FoldsInto<In, Out, Op>
  Task<> all_reduce(In&& in, Out&& out, Op&& op, const Choice& schedule = {}) const {
    return fold_blocks(Collective::all_reduce, in, out, std::forward<Op>(op), 0, schedule);
  }
  template <class V, detail::Operator<Value<V>> Op>
  Task<Folded<V, Op>> all_reduce(V&& value, Op&& op, const Choice& schedule = {}) const {
    return fold_value<Folded<V, Op>>(Collective::all_reduce, std::forward<V>(value),
                                     std::forward<Op>(op), 0, schedule);
  }

  /// Gives each member the fold over the ranks up to and including its own.
  template <detail::PlainRange In, detail::PlainRange Out, detail::Operator<ElementOf<In>> Op>
    requires detail::FoldsInto<In, Out, Op>
  Task<> scan(In&& in, Out&& out, Op&& op, const Choice& schedule = {}) const {
    return fold_blocks(Collective::scan, in, out, std::forward<Op>(op), 0, schedule);
  }
  template <class V, detail::Operator<Value<V>> Op>
  Task<Folded<V, Op>> scan(V&& value, Op&& op, const Choice& schedule = {}) const {
    return fold_value<Folded<V, Op>>(Collective::scan, std::forward<V>(value), std::forward<Op>(op),
                                     0, schedule);
  }

  /// The sum of all members' terms, rounded once: the same however they are shared out.
  Task<double> exact_sum(std::span<const double> terms) const;

  /// For a library with messages of its own: the operation of a keyed value, as the next call of
  /// every member. No other call, of this run or another, has the same.
  std::uint64_t next_operation() const;

 private:
  template <class T>
  static detail::Intent intent(Collective collective, int root, const Choice& schedule) {
    static_assert(detail::must_travel<T>());
    return {collective, root, schedule ? &*schedule : nullptr, detail::type_tag<T>};
  }

  template <class V>
  static Value<V> accept(V&& value) {
    detail::refuse_unsafe_temporaries<V>();
    return std::forward<V>(value);
  }

  template <class V>
  static std::vector<Value<V>> only(V&& value) {
    std::vector<Value<V>> values;
    values.push_back(accept(std::forward<V>(value)));
    return values;
  }

  template <class In, class Out>
  static detail::PlainBlocks plain(In& in, Out& out) {
    return {std::as_bytes(std::span(in)), std::as_writable_bytes(std::span(out)),
            sizeof(ElementOf<In>)};
  }

  template <class In, class Out>
  Task<> move_blocks(Collective collective, In& in, Out& out, int root,
                     const Choice& schedule) const {
    return detail::execute(membership_, intent<ElementOf<In>>(collective, root, schedule),
                           plain(in, out));
  }

  template <class V>
  Task<std::vector<V>> move_values(Collective collective, std::vector<V> values, int root,
                                   const Choice& schedule) const {
    return detail::execute_values(membership_, intent<V>(collective, root, schedule),
                                  std::move(values));
  }

  template <class In, class Out, class Op>
  Task<> fold_blocks(Collective collective, In& in, Out& out, Op&& op, int root,
                     const Choice& schedule) const {
    detail::refuse_unsafe_function<Op>();
    using T = ElementOf<Out>;
    if constexpr (std::same_as<T, ElementOf<In>>) {
      return detail::execute_folding<T>(membership_, intent<T>(collective, root, schedule),
                                        plain(in, out), std::forward<Op>(op));
    } else {
      return sum_widened(collective, std::vector<T>(std::ranges::begin(in), std::ranges::end(in)),
                         std::span<T>(out), root, schedule);
    }
  }

  template <class T>
  Task<> sum_widened(Collective collective, std::vector<T> in, std::span<T> out, int root,
                     const Choice& schedule) const {
    co_await fold_blocks(collective, in, out, Sum{}, root, schedule);
  }

  template <class Result, class V, class Op>
  Task<Result> fold_value(Collective collective, V&& value, Op&& op, int root,
                          const Choice& schedule) const {
    detail::refuse_unsafe_function<Op>();
    using Steps = detail::Reduction<Value<V>, std::decay_t<Op>>;
    return detail::execute_value<Result, Steps>(
        membership_, intent<Value<V>>(collective, root, schedule),
        collective != Collective::reduce || rank() == root,
        Steps::begin(accept(std::forward<V>(value))), std::forward<Op>(op));
  }

  detail::MembershipPointer membership_;
};

}  // namespace orrery
