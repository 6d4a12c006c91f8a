// Mistakes that must stop the compilation with advice. Each macro brings in one.

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/event.hpp>
#include <orrery/work_pool.hpp>

#include <boost/unordered_map.hpp>

struct Greet {
  std::string name;
};
struct Pointing {
  std::vector<int*> numbers;
};
struct Mixed {
  std::string name;
  double position[3];
};
class Opaque {
  std::string secret_;
};
struct Iterating {
  std::vector<int>::iterator place;
};
template <class T>
class Hiding {
 public:
  template <class Archive>
  void serialize(Archive& archive) {
    archive(hidden_);
  }

 private:
  T hidden_{};
};
struct Unheard {};
struct Slow {};

struct Actor {
#ifdef SWAPPED_TARGET
  void on(Slow /*message*/, orrery::Event<Actor>& event) {
    event.after(event.index(), 1.5, Slow{});
  }
#endif
  void on(const Greet& /*message*/) {}
  void on(const Pointing& /*message*/) {}
  void on(const Mixed& /*message*/) {}
  void on(const Opaque& /*message*/) {}
  void on(const Iterating& /*message*/) {}
  template <class T>
  void on(const Hiding<T>& /*message*/) {}
  orrery::Task<> on(const Slow& /*message*/) { co_return; }
};

orrery::Task<> mistake(orrery::Ref<Actor> actor, orrery::Array<Actor> actors, int number) {
#if defined(POINTER)
  actor.send(Pointing{});
#elif defined(ITERATOR)
  actor.send(Iterating{});
#elif defined(HIDDEN_POINTER)
  actor.send(Hiding<const int*>{});
#elif defined(HIDDEN_VIEW)
  actor.send(Hiding<std::string_view>{});
#elif defined(HIDDEN_HASH_TABLE)
  actor.send(Hiding<boost::unordered_map<int, int>>{});
#elif defined(C_ARRAY)
  actor.send(Mixed{});
#elif defined(OPAQUE_CLASS)
  actor.send(Opaque{});
#elif defined(MISSING_HANDLER)
  co_await actor.ask(Unheard{});
#elif defined(COROUTINE_BY_REFERENCE)
  actor.send(Slow{});
#elif defined(CAPTURING_LAMBDA)
  co_await actors.for_each([&number](Actor& /*each*/) { ++number; });
#elif defined(RECURSION_BY_REFERENCE)
  co_await orrery::divide_and_conquer(
      1, [](const int& item) -> orrery::Recursion<int, int> { co_return item; });
#elif defined(AWAITED_TEMPORARY)
  co_await actor.ask(Greet{"world"});
#endif
  co_return;
}
