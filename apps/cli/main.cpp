#include "cli/parser.hpp"
#include "cli/plan/command.hpp"

int main(int argc, char** argv) {
  cli::Command program{
      .name = "orrery",
      .purpose = "Simulations written as actors, on threads, processes or an emulated network"};
  program.subcommands.push_back(plan::command());
  return cli::dispatch(program, argc, argv);
}
