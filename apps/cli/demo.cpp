#include "cli/nbody/command.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  const cli::Command program{
      .name = "orrery", .purpose = "Orrery's demo", .subcommands = {nbody::command()}};
  return cli::dispatch(program, argc, argv);
}
