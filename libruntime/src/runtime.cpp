#include <orrery/cluster.hpp>
#include <orrery/graph/link_picture.hpp>
#include <orrery/io/input_error.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/runtime.hpp>

#include <fmt/format.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include "launch.hpp"
#include "node.hpp"
#include "output_files.hpp"
#include "trace/tracer.hpp"
#include "trace/tracing.hpp"
#include "worker_pool.hpp"

namespace orrery {

namespace {

using detail::Node;

/// It does not throw if nobody reads standard error any more.
void print_error(const std::string& text) {
  std::fputs(("orrery: " + text + '\n').c_str(), stderr);
}

[[noreturn]] void exit_stuck(const std::string& cause) {
  print_error(cause);
  std::fflush(nullptr);
  std::_Exit(1);
}

/// Ends the process unless the thread is stopped within two seconds.
std::jthread exit_if_stuck(const std::string& cause) try {
  return std::jthread([cause](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(2),
                                           [] { return false; });
    if (!stop.stop_requested()) exit_stuck(cause);
  });
} catch (const std::system_error&) {
  return {};  // A job that has run out of memory has none for a thread's stack.
}

void check(const Options& options) {
  if (options.workers < 1 || options.workers > 1024) {
    throw UsageError(fmt::format("--workers is {}, but must be from 1 to 1024", options.workers));
  }
  if (options.transport == Transport::emulated_switch) return;
  if (!options.fabric.empty()) throw UsageError("--fabric needs --transport switch");
  if (options.shuffle) throw UsageError("--shuffle needs --transport switch");
  if (options.measure_time) throw UsageError("--measure-time needs --transport switch");
  if (!options.link_load.empty()) throw UsageError("--link-load needs --transport switch");
}

}  // namespace

class Runtime::Job {
 public:
  Job(Options options, std::unique_ptr<detail::Cluster> attached)
      : attached_(std::move(attached)), options_(std::move(options)) {
    check(options_);
    detail::check_output_files(options_);
    earlier_outputs_.refused = true;  // Until the nodes have started.
    tracing_.create_file();
    network_ = detail::start_network(options_, tracing_, standstill_, attached_.get(),
                                     options_.exit_when_stuck ? exit_stuck : nullptr);
    node_ = std::make_unique<Node>(network_->endpoint(), options_, &standstill_);
    tracing_.attach(*node_);
    node_count_ = node_->count;
    earlier_outputs_.refused = false;
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  ~Job() {
    if (!node_) return;
    const Node::Visit visit(node_.get());
    try {
      if (node_->tracer) node_->tracer->farewell();
      node_->termination.dismiss_nodes();
      network_->join();
    } catch (const JobFailed& error) {
      print_error(error.what());
    }
    dismantle();
  }

  void run(const std::function<Task<>()>& root) {
    if (!node_) throw std::logic_error("this Runtime has failed, and cannot run another task");
    if (std::exchange(running_, true)) {
      throw std::logic_error("Runtime::run was called from one of its own tasks");
    }
    const Node::Visit visit(node_.get());
    std::exception_ptr exit;
    try {
      exit = node_->lead([&] { return checked(root); });
    } catch (...) {
      abandon(detail::caught_text());
      earlier_outputs_.refused = earlier_outputs_.is_refusal(std::current_exception());
      throw;
    }
    running_ = false;
    tally_ = node_->termination.last_tally();
    earlier_outputs_.refused = earlier_outputs_.is_refusal(exit);
    if (!options_.link_load.empty() && !earlier_outputs_.refused) draw_link_load();
    if (exit) std::rethrow_exception(exit);
  }

  int node_count() const { return node_count_; }
  const detail::Tally& tally() const { return tally_; }
  std::optional<net::SwitchReport> report() const {
    return network_ ? network_->report() : last_report_;
  }

 private:
  /// Where the nodes are is known only once they run, so the refusal is the root task's.
  Task<> checked(const std::function<Task<>()>& root) const {
    std::string objection = tracing_.objection_to_hosts(*node_);
    return objection.empty() ? root() : refuse(std::move(objection));
  }

  static Task<> refuse(std::string cause) {
    throw Exit(2, cause);
    co_return;
  }

  void abandon(const std::string& cause) {
    const std::jthread watchdog = options_.exit_when_stuck ? exit_if_stuck(cause) : std::jthread();
    last_report_ = network_->report();
    try {
      node_->endpoint.fail(cause);
    } catch (const JobFailed& first) {
      dismantle();
      // What the root task threw may be only an echo of the job's failure.
      if (!std::string_view(first.what()).starts_with(cause)) throw;
    }
  }

  void dismantle() {
    node_.reset();
    network_.reset();
    detail::WorkerPool::end_threads();
  }

  void draw_link_load() const {
    const net::SwitchReport traffic = *report();
    io::write_file(options_.link_load, graph::draw_link_load(traffic.topology, traffic.link_bytes));
  }

  detail::Standstill standstill_;
  std::unique_ptr<detail::Cluster> attached_;  ///< A communicator of the program's own, if any.
  Options options_;
  detail::Tracing tracing_{options_};
  detail::EarlierOutputs earlier_outputs_{options_};  ///< Outlives the nodes.
  std::unique_ptr<net::Network> network_;
  std::unique_ptr<Node> node_;  ///< Null once the job has failed.
  int node_count_ = 0;
  bool running_ = false;
  detail::Tally tally_;
  std::optional<net::SwitchReport> last_report_;
};

Runtime::Runtime(Options options) {
  detail::stand_by(options.transport);
  job_ = std::make_unique<Job>(std::move(options), nullptr);
}

Runtime::Runtime(Options options, int communicator)
    : job_(std::make_unique<Job>(std::move(options), detail::Cluster::attach(communicator))) {}

Runtime::~Runtime() = default;

void Runtime::run_root(const std::function<Task<>()>& root) { job_->run(root); }
int Runtime::node_count() const { return job_->node_count(); }
std::uint64_t Runtime::dead_letters() const { return job_->tally().dead_letters; }
std::optional<net::SwitchReport> Runtime::switch_report() const { return job_->report(); }

std::vector<std::string> Runtime::warnings() const {
  if (dead_letters() == 0) return {};
  return {fmt::format("{} {} to actors that had ended, such as {}", dead_letters(),
                      dead_letters() == 1 ? "message was sent" : "messages were sent",
                      job_->tally().first_dead_letter)};
}

int detail::run_main(int argc, const char* const* argv,
                     const std::function<int(Runtime&)>& program) {
  // The runtime does not see a refusal that the root task returns as its value.
  std::optional<EarlierOutputs> earlier_outputs;
  std::optional<Runtime> runtime;
  const auto refuse = [](const std::exception& error) {
    print_error(error.what());
    return 2;
  };
  try {
    const Options options = enter_job(argc, argv);
    check_arguments_are_no_outputs(options);
    earlier_outputs.emplace(options);
    runtime.emplace(options);
    const int status = program(*runtime);
    earlier_outputs->refused = status == 2 && earlier_outputs->had_trace();
    for (const std::string& warning : runtime->warnings()) print_error("warning: " + warning);
    if (const auto report = runtime->switch_report()) fmt::print(stderr, "{}", to_string(*report));
    return status;
  } catch (const Exit& exit) {
    print_error(exit.what());
    return exit.status();
  } catch (const UsageError& error) {
    return refuse(error);
  } catch (const io::InputError& error) {
    return refuse(error);
  } catch (const JobFailed& error) {
    print_error(error.what());
  } catch (...) {
    print_error(caught_text());
    if (const auto report = runtime ? runtime->switch_report() : std::nullopt) {
      print_error("to repeat this run: " + report->repeat_flags);
    }
  }
  return 1;
}

}  // namespace orrery
