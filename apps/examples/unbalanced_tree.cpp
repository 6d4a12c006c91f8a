// Counts the vertices of two trees of the Unbalanced Tree Search benchmark, on all nodes.

#include "unbalanced_tree.hpp"

#include <orrery/runtime.hpp>

#include <iostream>

orrery::Task<> search() {
  for (const auto& [name, tree, published] : uts::samples) {
    const uts::Count count = co_await orrery::explore(tree.root(), uts::visit, orrery::sum, tree);
    std::cout << name << ": " << count.vertices << " vertices, " << count.leaves
              << " leaves, depth " << count.depth
              << (count == published ? ", as published\n" : ", NOT as published\n");
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, search); }
