// Plain CAF actors beside Orrery's.

#include <orrery/actor.hpp>
#include <orrery/caf.hpp>
#include <orrery/runtime.hpp>

#include "expect.hpp"

namespace {

struct Sample {
  double value = 0;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& inspector, Sample& sample) {
  return inspector(sample.value);
}

struct Doubler {
  int on(int number) const {
    if (number < 0) throw std::runtime_error("negative");
    return 2 * number;
  }
};

caf::behavior server(caf::event_based_actor* self, orrery::Ref<Doubler> doubler) {
  return {[](Sample sample) { return Sample{sample.value + 1}; },
          [=](int number) { return orrery::caf_respond(self, doubler.ask(number)); },
          [=](caf::close_atom) { self->quit(); }};
}

struct Launcher {
  caf::actor on(orrery::Ref<Doubler> doubler) const {
    return orrery::caf_system().spawn(server, doubler);
  }
};

orrery::Task<> everything() {
  const auto doubler = orrery::spawn<Doubler>(0);
  const caf::actor remote = co_await orrery::spawn<Launcher>(orrery::node_count() - 1).ask(doubler);
  expect(co_await orrery::caf_request<int>(remote, 21) == 42);
  const Sample sample = co_await orrery::caf_request<Sample>(remote, Sample{0.5});
  expect(sample.value == 1.5);
  expect(co_await ends_in<orrery::ActorError>(orrery::caf_request<int>(remote, -1)));
  co_await orrery::caf_request<void>(remote, caf::close_atom::value);

  orrery::Task<orrery::Down> end = doubler.ended();
  caf::anon_send_exit(orrery::caf_handle(doubler), caf::exit_reason::kill);
  const orrery::Down down = co_await end;
  expect(down.actor == doubler);
}

}  // namespace

int main(int argc, char** argv) {
  orrery::register_caf_type<Sample>("Sample");
  return orrery::run(argc, argv, everything);
}
