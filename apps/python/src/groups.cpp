#include <orrery/group.hpp>

#include <deque>

#include "actor.hpp"

namespace python {
namespace {

using Group = orrery::Group<Actor>;
using orrery::Member;

/// An actor's places in one run of a group: the first, and those that it has split off.
struct Places {
  Scope& scope;
  std::deque<Member> members;
};

/// One of them, as Python holds it.
class Place {
 public:
  Place(const std::shared_ptr<Places>& places, const Member& member)
      : rank(member.rank()), size(member.size()), places_(places), number_(places->members.size()) {
    places->members.push_back(member);
  }

  const Member& member() const { return places()->members[number_]; }

  std::shared_ptr<Places> places() const {
    std::shared_ptr<Places> all = places_.lock();
    if (all && &all->scope == Callback::scope()) return all;
    throw std::logic_error("a Member serves only the method that was given it, until that ends");
  }

  int rank;
  int size;

 private:
  std::weak_ptr<Places> places_;
  std::size_t number_;
};

Task<Payload> play(Actor& actor, Member member, const Payload& call) {
  Scope scope;  // A member that is cancelled has to leave its collectives.
  const auto places = std::make_shared<Places>(Places{scope});
  Object me = in_python(nullptr, [&] {
    return Object(package_function("_groups", "Member")(Place(places, member)));
  });
  Task<Payload> answering = actor.answer(call, std::move(me), scope);
  co_return co_await answering;
}

std::vector<Payload> payloads_of(const nb::list& values) {
  std::vector<Payload> payloads;
  payloads.reserve(values.size());
  for (const nb::handle value : values) payloads.emplace_back(value);
  return payloads;
}

template <class Convert = FromPayload>
nb::object collective(const Place& place, auto start, Convert convert = {}) {
  const Member& me = place.member();
  return launch([&] { return start(me); }, std::move(convert));
}

}  // namespace

void bind_groups(nb::module_& core) {
  using Me = const Member&;
  core.def("make_group", [](const nb::bytes& array) {
    return launch([&] { return orrery::make_group(unpacked<orrery::Array<Actor>>(array)); },
                  [](const Group& group) -> nb::object { return packed(group); });
  });
  core.def("run_group", [](const nb::bytes& group, nb::handle call) {
    return launch([&] { return unpacked<Group>(group).run(&play, Payload(call)); }, FromPayload());
  });
  core.def("destroy_group", [](const nb::bytes& group) {
    constexpr auto destroy = [](Group own) -> Task<> { co_await own.destroy(); };
    return launch([&] { return destroy(unpacked<Group>(group)); });
  });

  nb::class_<Place>(core, "Place")
      .def_ro("rank", &Place::rank)
      .def_ro("size", &Place::size)
      .def("barrier",
           [](const Place& place) { return collective(place, [](Me me) { return me.barrier(); }); })
      .def(
          "broadcast",
          [](const Place& place, nb::handle value, int root) {
            return collective(place, [&](Me me) { return me.broadcast(Payload(value), root); });
          },
          nb::arg().none(), nb::arg())
      .def(
          "all_gather",
          [](const Place& place, nb::handle value) {
            return collective(place, [&](Me me) { return me.all_gather(Payload(value)); });
          },
          nb::arg().none())
      .def(
          "gather",
          [](const Place& place, nb::handle value, int root) {
            return collective(place, [&](Me me) { return me.gather(Payload(value), root); });
          },
          nb::arg().none(), nb::arg())
      .def("scatter",
           [](const Place& place, const nb::list& values, int root) {
             return collective(place, [&](Me me) { return me.scatter(payloads_of(values), root); });
           })
      .def("complete_exchange",
           [](const Place& place, const nb::list& values) {
             return collective(place,
                               [&](Me me) { return me.complete_exchange(payloads_of(values)); });
           })
      .def(
          "reduce",
          [](const Place& place, nb::handle value, nb::handle operation, int root) {
            const Combine combine{Callable(operation)};
            return collective(
                place, [&](Me me) { return me.reduce(Payload(value), combine, root); },
                [](std::optional<Payload> fold) {
                  return std::move(fold).value_or(Payload()).value();
                });
          },
          nb::arg().none(), nb::arg(), nb::arg())
      .def(
          "all_reduce",
          [](const Place& place, nb::handle value, nb::handle operation) {
            const Combine combine{Callable(operation)};
            return collective(place, [&](Me me) { return me.all_reduce(Payload(value), combine); });
          },
          nb::arg().none(), nb::arg())
      .def(
          "scan",
          [](const Place& place, nb::handle value, nb::handle operation) {
            const Combine combine{Callable(operation)};
            return collective(place, [&](Me me) { return me.scan(Payload(value), combine); });
          },
          nb::arg().none(), nb::arg())
      .def("split", [](const Place& place, int colour, int key) {
        const auto keep = [weak = std::weak_ptr(place.places())](Me member) -> nb::object {
          const std::shared_ptr<Places> places = weak.lock();
          return places ? nb::cast(Place(places, member)) : nb::none();
        };
        return collective(place, [&](Me me) { return me.split(colour, key); }, keep);
      });
}

}  // namespace python
