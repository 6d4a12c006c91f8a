// An array in brief: a rumour spreads among a million people, each of whom tells two others.

#include <orrery/orrery.hpp>

#include <iostream>

struct Town {
  orrery::Index size = 0;
};
struct Rumour {};

class Person {
 public:
  Person(orrery::Index index, const Town& town)
      : friends_{((index * index) + 1) % town.size, ((index * 4) + 2) % town.size} {}

  void on(Rumour rumour) {
    if (std::exchange(knows_, true)) return;
    const orrery::Array<Person> people = orrery::this_array<Person>();
    for (const orrery::Index other : friends_) people[other].send(rumour);
  }

  int knows() const { return knows_ ? 1 : 0; }

 private:
  std::array<orrery::Index, 2> friends_;
  bool knows_ = false;
};

orrery::Task<> spread() {
  const Town town{1'000'003};
  const orrery::Array<Person> people = co_await orrery::spawn_array<Person>(town.size, town);
  people[0].send(Rumour{});
  co_await orrery::quiescence();
  std::cout << co_await people.reduce(&Person::knows, orrery::sum) << " have heard\n";
}

int main(int argc, char** argv) { return orrery::run(argc, argv, spread); }
