// What processes wait for, and what they measure.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "waits.hpp"

namespace python {
namespace {

using namespace nb::literals;
using orrery::Condition;
using orrery::Level;
using orrery::Resource;
using Store = orrery::Store<Object>;

constexpr double endless = std::numeric_limits<double>::infinity();

template <class T>
using Self = nb::pointer_and_handle<Owned<T>>;

template <class T, class... Arguments>
void make(Owned<T>* self, const std::string& name, Arguments... arguments) {
  Model::running().require_alive();
  new (self) Owned<T>(std::make_unique<T>(name, std::move(arguments)...), !name.empty());
}

template <class T>
T& subject_of(const Wait& wait, const Model& model) {
  return *nb::inst_ptr<Owned<T>>(wait.subject)->get_in(model);
}

/// A member that takes these arguments, for Python.
template <class T, class... Arguments>
auto member(auto function) {
  return [function](Owned<T>& own, Arguments... arguments) {
    return std::invoke(function, *own.get(), arguments...);
  };
}

template <class T>
std::int64_t waiting(Owned<T>& own) {
  return static_cast<std::int64_t>(own.get()->queue().value());
}

/// A filter or a predicate.
struct Test {
  template <class... Item>
  bool operator()(const Item&... item) const {
    return in_python(nullptr, [&] {
      const Model::Running running(*model);
      return static_cast<bool>(nb::bool_(function.get()(item.get()...)));
    });
  }

  Model* model;
  Object function;
};

Awaitable acquire(const Wait& wait, Model& model) {
  return {
      subject_of<Resource>(wait, model)
          .acquire({.priority = wait.number, .patience = wait.patience, .preempt = wait.preempts}),
      ToOutcome()};
}

Awaitable put_item(const Wait& wait, Model& model) {
  return {subject_of<Store>(wait, model).put(Object(wait.argument)), ToOutcome()};
}

Awaitable get_item(const Wait& wait, Model& model) {
  auto& store = subject_of<Store>(wait, model);
  if (wait.argument.is_none()) return {store.get(), ToOutcome()};
  return {store.get(Test{&model, Object(wait.argument)}), ToOutcome()};
}

Awaitable put_amount(const Wait& wait, Model& model) {
  return {subject_of<Level>(wait, model).put(wait.number), ToOutcome()};
}

Awaitable get_amount(const Wait& wait, Model& model) {
  return {subject_of<Level>(wait, model).get(wait.number), ToOutcome()};
}

Awaitable watch(const Wait& wait, Model& model) {
  auto& condition = subject_of<Condition>(wait, model);
  if (!wait.argument.is_valid()) return {condition.wait(), ToOutcome()};
  return {condition.until(Test{&model, Object(wait.argument)}), ToOutcome()};
}

Wait with_argument(Wait wait, nb::handle argument) {
  wait.argument = nb::borrow(argument);
  return wait;
}

void bind_resource(nb::module_& core) {
  const auto request = [](Self<Resource> self, double priority, double patience, bool preempt) {
    Wait wait("acquire", acquire, self.h, priority);
    wait.patience = patience;
    wait.preempts = preempt;
    return wait;
  };
  nb::class_<Owned<Resource>>(core, "Resource",
                              "Servers, beds or machines, which processes queue for and give back.")
      .def("__init__", make<Resource, std::int64_t>, "name"_a, "capacity"_a = 1)
      .def("acquire", request, "priority"_a = 0.0, "patience"_a = endless, "preempt"_a = false,
           "Waits for a `Claim` to one unit. The lowest priority is served first. After `patience` "
           "it gives a claim that is false. With `preempt`, it takes the unit of a less urgent "
           "holder, who is interrupted.")
      .def_prop_rw("capacity", member<Resource>(&Resource::capacity),
                   member<Resource, std::int64_t>(&Resource::set_capacity),
                   "If it falls, holders keep their units to their end.")
      .def_prop_ro("in_use", member<Resource>(&Resource::in_use), "How many units are held.")
      .def_prop_ro("waiting", waiting<Resource>, "How many wait for one.")
      .def_prop_ro("utilisation", member<Resource>(&Resource::utilisation),
                   "Time in use, over time available.");
}

void bind_stocks(nb::module_& core) {
  nb::class_<Owned<Store>>(core, "Store", nb::is_generic(),
                           "Items, of which the oldest is taken first.")
      .def(
          "__init__",
          [](Owned<Store>* self, const std::string& name, std::optional<std::int64_t> capacity) {
            make(self, name, capacity.value_or(INT64_MAX));
          },
          "name"_a = "", "capacity"_a = nb::none())
      .def(
          "put",
          [](Self<Store> self, nb::handle item) {
            return with_argument({"put", put_item, self.h}, item);
          },
          nb::arg("item").none(), "Waits for room.")
      .def(
          "try_put",
          [](Owned<Store>& own, nb::handle item) {
            return own.get()->try_put(Object(nb::borrow(item)));
          },
          nb::arg("item").none(), "Puts it at once, or gives False.")
      .def(
          "get",
          [](Self<Store> self, nb::handle filter) {
            return with_argument({"get", get_item, self.h}, filter);
          },
          "filter"_a = nb::none(), "Waits for an item, or for one that `filter` accepts.")
      .def_prop_ro(
          "items",
          [](Owned<Store>& own) {
            nb::list items;
            for (const Object& item : own.get()->items()) items.append(item.get());
            return nb::tuple(items);
          },
          "What it holds, the oldest first.")
      .def_prop_ro("waiting", waiting<Store>, "How many wait to get an item.");

  nb::class_<Owned<Level>>(core, "Level", "An amount of something that has no items, such as fuel.")
      .def(
          "__init__",
          [](Owned<Level>* self, const std::string& name, double capacity, double initial) {
            make(self, name, orrery::LevelOptions{capacity, initial});
          },
          "name"_a = "", "capacity"_a = endless, "initial"_a = 0.0)
      .def(
          "put",
          [](Self<Level> self, double amount) { return Wait("put", put_amount, self.h, amount); },
          "amount"_a, "Waits until there is room for all of it.")
      .def("try_put", member<Level, double>(&Level::try_put), "amount"_a,
           "Puts it at once, or gives False.")
      .def(
          "get",
          [](Self<Level> self, double amount) { return Wait("get", get_amount, self.h, amount); },
          "amount"_a, "Waits until all of it is there, behind those who came before.")
      .def_prop_ro("amount", member<Level>(&Level::amount), "What it holds.")
      .def_prop_ro("waiting", waiting<Level>, "How many wait to get some.");

  nb::class_<Owned<Condition>>(core, "Condition", "Lets processes wait until they are told.")
      .def("__init__", make<Condition>, "name"_a = "")
      .def(
          "wait", [](Self<Condition> self) { return Wait("wait", watch, self.h); },
          "Waits for the next `notify`.")
      .def(
          "until",
          [](Self<Condition> self, const nb::callable& holds) {
            return with_argument({"until", watch, self.h}, holds);
          },
          "holds"_a, "Waits until `holds()`, which is asked now and after each `notify`.")
      .def("notify", member<Condition>(&Condition::notify), "Tells all who wait.");
}

void bind_statistics(nb::module_& core) {
  using orrery::Counter;
  using orrery::Tally;
  using orrery::TimeWeighted;
  nb::class_<Owned<Counter>>(core, "Counter", "How often something has happened.")
      .def("__init__", make<Counter>, "name"_a)
      .def("add", member<Counter, std::int64_t>(&Counter::add), "amount"_a = 1, "Counts.")
      .def_prop_ro("count", member<Counter>(&Counter::count));

  nb::class_<Owned<Tally>>(core, "Tally", "Observations that each count once, such as stays.")
      .def("__init__", make<Tally>, "name"_a)
      .def("__init__", make<Tally, std::vector<double>>, "name"_a, "quantiles"_a)
      .def("add", member<Tally, double>(&Tally::add), "value"_a, "Takes an observation.")
      .def("quantile", member<Tally, double>(&Tally::quantile), "share"_a,
           "NumPy's up to 4,096 observations, and close to it beyond.")
      .def_prop_ro("count", member<Tally>(&Tally::count))
      .def_prop_ro("mean", member<Tally>(&Tally::mean))
      .def_prop_ro("deviation", member<Tally>(&Tally::deviation))
      .def_prop_ro("min", member<Tally>(&Tally::min))
      .def_prop_ro("max", member<Tally>(&Tally::max));

  nb::class_<Owned<TimeWeighted>>(core, "TimeWeighted",
                                  "A quantity that counts for as long as it lasts.")
      .def("__init__", make<TimeWeighted, double>, "name"_a, "value"_a = 0.0)
      .def("set", member<TimeWeighted, double>(&TimeWeighted::set), "value"_a, "From now on.")
      .def("add", member<TimeWeighted, double>(&TimeWeighted::add), "change"_a, "From now on.")
      .def_prop_ro("value", member<TimeWeighted>(&TimeWeighted::value))
      .def_prop_ro("mean", member<TimeWeighted>(&TimeWeighted::mean))
      .def_prop_ro("max", member<TimeWeighted>(&TimeWeighted::max));
}

}  // namespace

void bind_facilities(nb::module_& core) {
  bind_resource(core);
  bind_stocks(core);
  bind_statistics(core);
}

}  // namespace python
