#include <orrery/actor.hpp>
#include <orrery/checkpoint.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "actor.hpp"

namespace python {
namespace {

using Ref = orrery::Ref<Actor>;
using Array = orrery::Array<Actor>;
using orrery::Duration;
using orrery::Index;

bool is_coroutine(nb::handle value) { return PyCoro_CheckExact(value.ptr()); }

nb::object call_with(nb::handle function, nb::handle arguments, nb::handle keywords) {
  return checked(PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()));
}

nb::object prefixed(nb::handle first, nb::handle arguments) {
  return nb::make_tuple(first) + arguments;
}

template <class Handle>
Handle in_task(const nb::bytes& bytes) {
  Scope::current();
  return unpacked<Handle>(bytes);
}

struct ToBytes {
  nb::object operator()(const Array& array) const { return packed(array); }
};

Task<> checkpoint_arrays(orrery::Checkpoint checkpoint, std::filesystem::path directory,
                         bool saves) {
  Task<> task = saves ? checkpoint.save(directory) : checkpoint.restore(directory);
  co_await task;
}

void bind_refs(nb::module_& core) {
  core.def("spawn", [](int node, nb::handle type, nb::handle arguments) {
    Scope::current();
    return packed(orrery::spawn<Actor>(node, Callable(type), Payload(arguments)));
  });
  core.def("send", [](const nb::bytes& to, nb::handle call) {
    in_task<Ref>(to).send<Send>(Payload(call));
  });
  core.def("send_after", [](const nb::bytes& to, double delay, nb::handle call) {
    in_task<Ref>(to).send_after<Send>(Duration(delay), Payload(call));
  });
  core.def("ask", [](const nb::bytes& to, nb::handle call) {
    return launch([&] { return unpacked<Ref>(to).ask<Ask>(Payload(call)); }, FromPayload());
  });
  core.def("ask_within", [](const nb::bytes& to, double timeout, nb::handle call) {
    return launch(
        [&] { return unpacked<Ref>(to).ask_within<Ask>(Duration(timeout), Payload(call)); },
        FromPayload());
  });
  core.def("room",
           [](const nb::bytes& to) { return launch([&] { return unpacked<Ref>(to).room(); }); });
  core.def("stop", [](const nb::bytes& to) { in_task<Ref>(to).stop(); });
  core.def("ended", [](const nb::bytes& to) {
    return launch([&] { return unpacked<Ref>(to).ended(); },
                  [](const orrery::Down& down) -> nb::object {
                    if (!down.failed) return nb::none();
                    return exception_of(std::make_exception_ptr(std::runtime_error(down.reason)));
                  });
  });
  core.def("node_of_ref", [](const nb::bytes& ref) {
    Ref own;
    if (ref.size() != sizeof(std::uint64_t) + sizeof own) throw nb::value_error("it is no Ref");
    std::memcpy(static_cast<void*>(&own), ref.c_str() + sizeof(std::uint64_t), sizeof own);
    return own.node();
  });
  core.def("this_actor", [] {
    Scope::current();
    return packed(orrery::self<Actor>());
  });
}

void bind_arrays(nb::module_& core) {
  core.def("spawn_array", [](Index size, bool is_cyclic, nb::handle type, nb::handle arguments) {
    const auto layout = is_cyclic ? orrery::Layout::cyclic(size) : orrery::Layout::block(size);
    return launch(
        [&] { return orrery::spawn_array<Actor>(layout, Callable(type), Payload(arguments)); },
        ToBytes());
  });
  core.def("this_array", [] {
    Scope::current();
    return packed(orrery::this_array<Actor>());
  });
  core.def("this_index", [] {
    Scope::current();
    return orrery::this_index();
  });
  core.def("size", [](const nb::bytes& array) { return in_task<Array>(array).size(); });
  core.def("element", [](const nb::bytes& array, Index index) {
    return packed(in_task<Array>(array)[index]);
  });
  core.def("node_of", [](const nb::bytes& array, Index index) {
    return launch([&] { return unpacked<Array>(array).node_of(index); });
  });
  core.def("broadcast", [](const nb::bytes& array, nb::handle call) {
    in_task<Array>(array).broadcast<Send>(Payload(call));
  });
  core.def("for_each", [](const nb::bytes& array, nb::handle call) {
    return launch([&] { return unpacked<Array>(array).for_each(&Actor::visit, Payload(call)); });
  });
  core.def("reduce", [](const nb::bytes& array, nb::handle call, nb::handle operation) {
    const auto start = [&] {
      return unpacked<Array>(array).reduce(&Actor::measure, Combine(Callable(operation)),
                                           Payload(call));
    };
    return launch(start, FromPayload());
  });
  core.def("migrate", [](const nb::bytes& array, Index index, int node) {
    return launch([&] { return unpacked<Array>(array).migrate(index, node); });
  });
  core.def("balance", [](const nb::bytes& array) {
    return launch([&] { return unpacked<Array>(array).balance(); });
  });
  core.def("grow", [](const nb::bytes& array, Index count) {
    return launch([&] { return unpacked<Array>(array).grow(count); });
  });
  core.def("destroy", [](const nb::bytes& array) {
    return launch([&] { return unpacked<Array>(array).destroy(); });
  });
  core.def("checkpoint_arrays",
           [](const nb::dict& arrays, const std::filesystem::path& directory, bool saves) {
             return launch([&] {
               orrery::Checkpoint checkpoint("Python's actors");
               for (const auto& [name, array] : arrays) {
                 checkpoint.add(nb::cast<std::string>(name), unpacked<Array>(array));
               }
               return checkpoint_arrays(std::move(checkpoint), directory, saves);
             });
           });
}

}  // namespace

const char* contents_of(nb::handle bytes, std::size_t size) {
  const std::uint64_t token = job_token();
  const auto own = nb::cast<nb::bytes>(bytes);
  if (own.size() != sizeof token + size || std::memcmp(own.data(), &token, sizeof token) != 0) {
    throw std::logic_error("these actors are of another runtime, or of one that has ended");
  }
  return own.c_str() + sizeof token;
}

Actor::Actor(const Callable& type, const Payload& arguments) {
  in_python(&scope_, [&] {
    const nb::object both = arguments.value();
    instance_ = Object(call_with(type.get(), nb::object(both[0]), nb::object(both[1])));
  });
}

nb::object Actor::invoke(Payload call, const Object& first) {
  saved_.reset();
  const nb::object parts = std::move(call).value();
  nb::object method = parts[0];
  nb::object arguments = parts[1];
  if (first) arguments = prefixed(first.get(), arguments);
  if (PyUnicode_Check(method.ptr())) {
    method = nb::getattr(instance_.get(), method);
  } else {
    arguments = prefixed(instance_.get(), arguments);
  }
  return call_with(method, arguments, nb::object(parts[2]));
}

Task<> Actor::on(Send message) {
  Object coroutine = in_python(&scope_, [&] {
    nb::object result = invoke(std::move(message.call), {});
    return is_coroutine(result) ? Object(std::move(result)) : Object();
  });
  if (!coroutine) co_return;
  Task<Object> driving = drive(std::move(coroutine), scope_);
  co_await driving;
}

Task<Payload> Actor::answer(Payload call, Object first, Scope& scope) {
  Object coroutine;
  Payload answer = in_python(&scope, [&] {
    nb::object result = invoke(std::move(call), first);
    if (!is_coroutine(result)) return Payload(result);
    coroutine = Object(std::move(result));
    return Payload();
  });
  if (coroutine) {
    Task<Object> driving = drive(std::move(coroutine), scope);
    const Object result = co_await driving;
    answer = in_python(&scope, [&] { return Payload(result.get()); });
  }
  co_return std::move(answer);
}

Actor::State Actor::state() const {
  return in_python(nullptr, [&] {
    const nb::object parts = package_function("_actor_state", "save")(instance_.get());
    const auto pickle = nb::cast<nb::bytes>(parts[0]);
    State state{.pickle = {pickle.c_str(), pickle.size()}};
    for (const nb::handle ref : nb::object(parts[1])) state.refs.push_back(unpacked<Ref>(ref));
    for (const nb::handle array : nb::object(parts[2])) {
      state.arrays.push_back(unpacked<Array>(array));
    }
    return state;
  });
}

void Actor::restore(const State& state) {
  saved_.reset();
  in_python(nullptr, [&] {
    nb::list refs;
    nb::list arrays;
    for (const Ref& ref : state.refs) refs.append(packed(ref));
    for (const Array& array : state.arrays) arrays.append(packed(array));
    package_function("_actor_state", "restore")(
        instance_.get(), nb::bytes(state.pickle.data(), state.pickle.size()), refs, arrays);
  });
}

void bind_actors(nb::module_& core) {
  bind_refs(core);
  bind_arrays(core);
}

}  // namespace python
