#pragma once

#include <orrery/group.hpp>
#include <orrery/runtime.hpp>

#include <string>

#include "support/runtimes.hpp"

/// A check inside a member, which may be in another process and so fails by throwing.
#define EXPECT(...) test::expect((__VA_ARGS__), #__VA_ARGS__)

namespace test {

/// A member with no state of its own.
struct Player {};

template <class R>
using Script = orrery::Task<R> (*)(Player&, orrery::Member);

template <class R>
auto play(orrery::Mesh mesh, Script<R> script) -> decltype(orrery::Group<Player>().run(script)) {
  const auto group = co_await orrery::spawn_group<Player>(mesh);
  co_return co_await group.run(script);
}

/// Runs `script` on a new group, and gives the members' results.
template <class R>
auto play(orrery::Runtime& runtime, int members, Script<R> script) {
  return runtime.run([&] { return play({1, members}, script); });
}

inline orrery::Options on_switch(int nodes, std::optional<std::uint64_t> shuffle = {},
                                 const std::string& fabric = {}) {
  return {.nodes = nodes,
          .transport = orrery::Transport::emulated_switch,
          .fabric = fabric,
          .shuffle = shuffle};
}

}  // namespace test
