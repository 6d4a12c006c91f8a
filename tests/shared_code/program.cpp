#include <orrery/actor.hpp>
#include <orrery/detail/portable.hpp>
#include <orrery/node.hpp>
#include <orrery/runtime.hpp>

#include "library.hpp"

namespace {

using Portable = orrery::detail::Portable<Function>;

struct Apply {
  Portable function;
};

struct Caller {
  int on(const Apply& apply) { return apply.function.get()(7); }
};

int doubled(int number) { return 2 * number; }

orrery::Task<int> call_everywhere() {
  for (int node = 0; node < orrery::node_count(); ++node) {
    const orrery::Ref<Caller> caller = orrery::spawn<Caller>(node);
    const int square = co_await caller.ask<Apply>(Portable(squaring()));
    const int twice = co_await caller.ask<Apply>(Portable(doubled));
    if (square != 49 || twice != 14) co_return 1;
  }
  co_return orrery::node_count() == 3 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, call_everywhere); }
