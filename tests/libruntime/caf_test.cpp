#include <orrery/actor.hpp>
#include <orrery/caf.hpp>

#include <bit>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::last_node;
using test::run_everywhere;

struct Get {};
struct Throw {};

struct Notes {
  void on(const std::string& note) { notes.push_back(note); }
  std::vector<std::string> on(Get /*get*/) const { return notes; }
  int on(int number) const { return number * 2; }
  void on(Throw /*message*/) const { throw std::runtime_error("broken"); }

  std::vector<std::string> notes;
};

struct Sample {
  double value = 0;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& inspector, Sample& sample) {
  return inspector(sample.value);
}

caf::behavior server(caf::event_based_actor* self, Ref<Notes> notes) {
  return {[](Sample sample) { return sample; }, [](caf::get_atom) { return this_node(); },
          [=](int number) { return caf_respond(self, notes.ask(number)); },
          [=](caf::close_atom) { self->quit(caf::exit_reason::user_shutdown); }};
}

caf::behavior client(caf::event_based_actor* self, const caf::actor& other, Ref<Notes> notes) {
  self->monitor(other);
  self->set_down_handler([=](const caf::down_msg& down) {
    notes.send("down: " + self->system().render(down.reason));
    self->quit();
  });
  self->request(other, 3600s, caf::get_atom::value).then([=](int node) {
    notes.send("node " + std::to_string(node));
    self->delayed_send(other, 1ms, caf::close_atom::value);
  });
  return {[](caf::ok_atom) {}};
}

struct Launcher {
  caf::actor on(Ref<Notes> notes) const { return caf_system().spawn(server, notes); }
};

TEST_CASE("CAF actors and Orrery's ask each other, across nodes, and doubles keep their bits") {
  register_caf_type<Sample>("Sample");
  run_everywhere([]() -> Task<> {
    const caf::actor remote = co_await spawn<Launcher>(last_node()).ask(spawn<Notes>(0));
    const int doubled = co_await caf_request<int>(remote, 21);
    const Sample sample = co_await caf_request<Sample>(remote, Sample{1e-310});
    CHECK(doubled == 42);
    CHECK(std::bit_cast<std::uint64_t>(sample.value) == std::bit_cast<std::uint64_t>(1e-310));

    co_await caf_request<void>(remote, caf::close_atom::value);
    const ActorError error = co_await test::error_of(caf_request<int>(remote, 21));
    CHECK_THAT(error.text(), Contains("request_receiver_down"));
  });
}

TEST_CASE("a CAF actor requests from and monitors one on another node, through a proxy") {
  run_everywhere([]() -> Task<> {
    const Ref<Notes> notes = spawn<Notes>(node_count() / 2);
    const caf::actor remote = co_await spawn<Launcher>(last_node()).ask(notes);
    caf_system().spawn(client, remote, notes);
    co_await quiescence();
    const std::vector<std::string> heard = co_await notes.ask(Get{});
    REQUIRE(heard.size() == 2);
    CHECK(heard[0] == "node " + std::to_string(last_node()));
    CHECK_THAT(heard[1], Contains("down") && Contains("user_shutdown"));
  });
}

TEST_CASE("CAF's links and exit messages reach Orrery's actors, and their failures reach CAF") {
  run_everywhere([]() -> Task<> {
    const Ref<Notes> killed = spawn<Notes>(0);
    const Ref<Notes> fails = spawn<Notes>(0);
    Task<Down> heard = killed.ended();
    co_await fails.ask(1);
    const caf::actor remote = co_await spawn<Launcher>(last_node()).ask(killed);
    // The failure goes from one Orrery actor through three CAF actors to another.
    const caf::actor first = caf_system().spawn([=](caf::event_based_actor* self) {
      self->link_to(caf_handle(fails));
      self->link_to(remote);
      return caf::behavior([](caf::ok_atom) {});
    });
    const caf::actor last = caf_system().spawn([=](caf::event_based_actor* self) {
      self->link_to(remote);
      self->link_to(caf_handle(killed));
      return caf::behavior([](caf::ok_atom) {});
    });
    co_await quiescence();
    fails.send(Throw{});
    const Down down = co_await heard;
    CHECK(down.failed);
    CHECK_THAT(down.reason, Contains("Notes on node 0, handling Throw: broken"));
  });
}

struct Observe {
  caf::actor actor;
  Ref<Notes> notes;
};

struct ObserverLauncher {
  caf::actor on(const Observe& observe) const {
    return caf_system().spawn([observe](caf::event_based_actor* self) {
      self->monitor(observe.actor);
      self->set_down_handler([self, notes = observe.notes](const caf::down_msg& down) {
        notes.send(self->system().render(down.reason));
      });
      return caf::behavior([self](caf::close_atom) { self->quit(); });
    });
  }
};

TEST_CASE("a CAF monitor hears of a failure from any node, and hides none once it has quit") {
  test::with_every_network([](const Options& options) {
    const auto root = [](bool quits) -> Task<> {
      const Ref<Notes> notes = spawn<Notes>(0);
      const Ref<Notes> fails = spawn<Notes>(0);
      co_await fails.ask(1);
      const Observe observe{caf_handle(fails), notes};
      const caf::actor observer = co_await spawn<ObserverLauncher>(last_node()).ask(observe);
      if (quits) caf::anon_send(observer, caf::close_atom::value);
      co_await quiescence();
      fails.send(Throw{});
      co_await quiescence();
      const std::vector<std::string> heard = co_await notes.ask(Get{});
      REQUIRE(heard.size() == 1);
      CHECK_THAT(heard[0], Contains("broken"));
    };
    Runtime(options).run([&] { return root(false); });
    CHECK_THAT(test::failure_of(options, [&] { return root(true); }), Contains("broken"));
  });
}

struct Listener {
  void on(const Down& /*down*/) const {}
};

TEST_CASE("an actor becomes a CAF actor when that is asked for, and only once") {
  Runtime().run([]() -> Task<> {
    const caf::actor_id before = caf_system().latest_actor_id();
    const Ref<Notes> notes = spawn<Notes>(0);
    monitor(spawn<Listener>(0), notes);
    link(notes, spawn<Notes>(0));
    co_await quiescence();
    CHECK(caf_system().latest_actor_id() == before);
    CHECK((caf_handle(notes) == caf_handle(notes)));
    CHECK(caf_system().latest_actor_id() == before + 1);
  });
}

}  // namespace
