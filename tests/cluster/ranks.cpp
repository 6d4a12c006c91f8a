// A program that does what its first argument names, to the node that its second names.

#include <orrery/actor.hpp>
#include <orrery/cluster.hpp>
#include <orrery/node.hpp>
#include <orrery/runtime.hpp>

#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <numeric>
#include <thread>

namespace {

using namespace orrery;
using namespace std::chrono_literals;

struct Where {};
struct CoreSeconds {};
struct Neighbours {};

struct Worker {
  std::string on(Where /*message*/) const {
    std::array<char, 65> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
  }
  double on(CoreSeconds /*message*/) const {
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  }
  int on(Neighbours /*message*/) const { return detail::current_endpoint().nodes_on_host(); }
  std::uint64_t on(const Buffer<std::uint64_t>& numbers) const {
    return std::reduce(numbers.begin(), numbers.end());
  }

  void on(const std::string& deed) const {
    if (deed == "throw") throw std::runtime_error("out of luck");
    if (deed == "throw soon") self<Worker>().send_after(200ms, std::string("throw"));
    if (deed == "kill") std::raise(SIGKILL);
    if (deed == "terminate") std::raise(SIGTERM);
    if (deed == "exit") std::exit(0);
    if (deed == "compute") std::this_thread::sleep_for(3s);
    if (deed == "hang") std::this_thread::sleep_for(60s);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed.
    if (deed == "unplug" && std::system("ip link set eth0 down") != 0) std::abort();
  }
};

Task<> say_where() {
  constexpr std::uint64_t count = 300'000;
  for (int node = 0; node < node_count(); ++node) {
    const Ref<Worker> worker = spawn<Worker>(node);
    Buffer<std::uint64_t> numbers = make_buffer<std::uint64_t>(count);
    std::iota(numbers.begin(), numbers.end(), 1);
    const std::uint64_t total = co_await worker.ask(std::move(numbers));
    if (total != count * (count + 1) / 2) throw std::runtime_error("a buffer was damaged");
    const std::string host = co_await worker.ask(Where{});
    std::cout << host << '\n';
  }
}

Task<> say_core_share(Ref<Worker> worker) {
  const double before = co_await worker.ask(CoreSeconds{});
  co_await sleep_for(1s);
  const double after = co_await worker.ask(CoreSeconds{});
  std::cout << after - before << '\n';
}

Task<> act() {
  const std::string deed = arguments()[0];
  const Ref<Worker> worker = spawn<Worker>(std::stoi(arguments()[1]));
  if (deed == "neighbours") {
    const int nodes = co_await worker.ask(Neighbours{});
    std::cout << nodes << '\n';
    co_return;
  }
  if (deed == "idle") co_return co_await say_core_share(worker);
  if (deed == "hang") co_await spawn<Worker>(node_count() - 1).ask<std::string>("throw soon");
  worker.send(deed);
  if (deed != "compute") co_await sleep_for(60s);
}

volatile std::sig_atomic_t told_to_stop = 0;

/// As a scheduler does, signals every rank; but only this one has a handler.
Task<> outlast_signal() {
  std::signal(SIGTERM, [](int) { told_to_stop = 1; });
  const std::string deed = "terminate";
  for (int node = 0; node < node_count(); ++node) co_await spawn<Worker>(node).ask(deed);
  co_await sleep_for(500ms);
  if (told_to_stop != 0) co_await say_where();
}

}  // namespace

/// Takes the place of the C library's, so that a file named `*.nfs` seems to be on NFS.
extern "C" int statfs(const char* file, struct statfs* buf) noexcept {
  const auto result = static_cast<int>(syscall(SYS_statfs, file, buf));
  if (std::string_view(file).ends_with(".nfs")) buf->f_type = 0x6969;
  return result;
}

int main(int argc, char** argv) {
  const std::string deed = argv[1];
  if (deed == "where") return orrery::run(argc, argv, say_where);
  if (deed == "outlast") return orrery::run(argc, argv, outlast_signal);
  if (deed != "again") return orrery::run(argc, argv, act);

  Options options = enter_job(argc, argv);
  options.arguments = {"throw", "1"};
  try {
    Runtime(options).run(act);
  } catch (const JobFailed& failure) {
    std::cout << failure.what() << '\n';
  }
  Runtime(options).run(say_where);
  return 7;
}
