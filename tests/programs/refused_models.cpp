// The same for mistakes in timelines and processes.

#include <orrery/process.hpp>

using namespace orrery;

struct Unheard {};
struct Bare {};
struct Slow {};
struct Lent {};
struct Fine {};

struct Ward : Model {
  Resource beds{"beds", 1};

  void on(Bare /*message*/) {}
  Task<> on(Slow /*message*/, Event<Ward>& /*event*/) { co_return; }
  Process on(const Lent& /*message*/) { co_return; }
  void on(Fine /*message*/, Event<Ward>& /*event*/) {}

  Process run() {
#if defined(UNAWAITED_HOLD)
    hold(5);
#elif defined(UNAWAITED_REQUEST)
    const auto bed = beds.acquire();
    if (!bed) co_return;
#elif defined(UNSTARTED_PROCESS)
    run();
#elif defined(TASK_IN_A_PROCESS)
    co_await quiescence();
#endif
    co_return;
  }
};

Task<> mistake(Timeline<Ward>& timeline, Checkpoint& checkpoint) {
#if defined(HOLD_IN_A_TASK)
  co_await hold(5);
#elif defined(UNHANDLED_EVENT)
  timeline.schedule(0, 0, Unheard{});
#elif defined(HANDLER_WITHOUT_EVENT)
  timeline.schedule(0, 0, Bare{});
#elif defined(HANDLER_AS_TASK)
  timeline.schedule(0, 0, Slow{});
#elif defined(PROCESS_BY_REFERENCE)
  timeline.schedule(0, 0, Lent{});
#elif defined(SAVED_PROCESSES)
  checkpoint.add<Fine>("wards", timeline);
#elif defined(MOVED_PROCESSES)
  co_await timeline.balance();
#endif
  co_return;
}
