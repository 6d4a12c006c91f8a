// A user's program, which exchanges some messages and then ends as its first argument says.

#include <orrery/actor.hpp>
#include <orrery/io/input_error.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/runtime.hpp>

#include <csignal>
#include <list>
#include <string>
#include <vector>

namespace {

using namespace orrery;

struct Worker {
  int on(int number) const { return number; }
  void on(const std::string& deed) {
    if (deed == "allocate") hoard.emplace_back(std::size_t{1} << 40U);
    while (deed == "exhaust") hoard.emplace_back(8);
  }

  std::list<std::vector<char>> hoard;
};

Task<int> act() {
  const std::string deed = arguments().front();
  const Ref<Worker> worker = spawn<Worker>(node_count() - 1);
  for (int i = 0; i < 300; ++i) co_await worker.ask(i);
  if (deed == "exit") throw Exit(2, "refused");
  if (deed == "usage") throw UsageError("refused");
  if (deed == "argument") throw std::invalid_argument("refused");
  if (deed == "input") throw io::InputError("refused");
  if (deed == "return") co_return 2;
  if (deed == "fail") throw std::runtime_error("failed");
  if (deed == "kill") std::raise(SIGKILL);
  if (deed == "write") io::write_file(arguments()[1], std::string(1'000'000, 'x'));
  if (deed == "allocate here") Worker().on("allocate");
  for (int node = 0; deed == "exhaust all" && node < node_count(); ++node) {
    spawn<Worker>(node).send(std::string("exhaust"));
  }
  worker.send(deed);
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, act); }
