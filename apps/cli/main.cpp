#include "cli/parser.hpp"

int main(int argc, char** argv) {
  cli::Command program{
      .name = "orrery",
      .purpose = "Simulations written as actors, on threads, processes or an emulated network"};
  return cli::dispatch(program, argc, argv);
}
