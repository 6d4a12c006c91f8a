#include "cli/epidemic/command.hpp"
#include "cli/grammar/command.hpp"
#include "cli/heat/command.hpp"
#include "cli/life/command.hpp"
#include "cli/md/command.hpp"
#include "cli/mpiexec/command.hpp"
#include "cli/nbody/command.hpp"
#include "cli/parser.hpp"
#include "cli/plan/command.hpp"
#include "cli/rules/command.hpp"
#include "cli/stereo/command.hpp"
#include "cli/trace/command.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> passed_on = mpiexec::take_program_arguments(argc, argv);
  cli::Command program{
      .name = "orrery",
      .purpose = "Simulations written as actors, on threads, processes or an emulated network",
      .subcommands = {nbody::command(), md::command(), life::command(), heat::command(),
                      stereo::command(), epidemic::command(), grammar::command(), trace::command(),
                      plan::command(), rules::command(), mpiexec::command(std::move(passed_on))}};
  return cli::dispatch(program, argc, argv);
}
