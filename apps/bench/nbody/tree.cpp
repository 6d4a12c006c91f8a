// One evaluation of the forces on an unsoftened Plummer sphere, with the tree built afresh.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <orrery/gravity.hpp>
#include <orrery/group.hpp>
#include <orrery/runtime.hpp>

#include "parts.hpp"
#include "peers.hpp"

namespace bench {
namespace {

using gravity::Body;
using gravity::Vector;
using orrery::Task;

/// The bodies at rest, and the true accelerations of some.
class Sphere {
 public:
  explicit Sphere(std::size_t count) : bodies(gravity::plummer(count, 1).bodies) {
    for (Body& body : bodies) body.velocity = {};
  }

  /// The 99th percentile.
  double error_of(std::span<const Vector> accelerations) {
    constexpr std::size_t sample = 2000;
    if (truth_.empty()) {
      truth_.resize(sample);
      for (const Body& other : bodies) {
        for (std::size_t i = 0; i < sample; ++i) {
          const Vector gap = other.position - bodies[i].position;
          const double squared = dot(gap, gap) + 1e-100;
          truth_[i] += gap * (other.mass / (squared * std::sqrt(squared)));
        }
      }
    }
    std::vector<double> errors(sample);
    for (std::size_t i = 0; i < sample; ++i) {
      errors[i] = length(accelerations[i] - truth_[i]) / length(truth_[i]);
    }
    std::ranges::sort(errors);
    return errors[sample * 99 / 100];
  }

  std::vector<Body> bodies;

 private:
  std::vector<Vector> truth_;
};

struct Block {
  Block(orrery::Index /*index*/, const gravity::Gravity& field) : tree(field) {}
  void on(std::vector<Body> own) { bodies = std::move(own); }

  /// As in a run, the first evaluation is checked, and measures the work.
  Task<Solution> time(orrery::Member me) {
    std::vector<gravity::Field> fields(bodies.size());
    co_await tree.checked_field(me, bodies, fields);
    std::vector<double> times(3);
    for (double& seconds : times) {
      co_await me.barrier();
      const orrery::Duration start = orrery::now();
      co_await tree.field(me, bodies, fields);
      co_await me.barrier();
      seconds = (orrery::now() - start).count();
    }
    Solution solution{median(times)};
    if (me.rank() > 0) co_return solution;
    for (const gravity::Field& field : fields) solution.accelerations.push_back(field.acceleration);
    co_return solution;
  }

  gravity::Tree tree;
  std::vector<Body> bodies;
};

/// Gives the accelerations of the first block.
Task<Solution> evaluate(const std::vector<Body>& bodies, double error) {
  const int count = gravity::default_blocks(bodies.size());
  const gravity::Model model{.method = gravity::Method::tree, .force_error = error};
  const gravity::Gravity field = gravity::Gravity::of(bodies, model);
  const orrery::Group<Block> blocks = co_await orrery::spawn_group<Block>(count, field);
  for (int block = 0; block < count; ++block) {
    blocks[block].send(
        std::vector<Body>(bodies.begin() + std::ssize(bodies) * block / count,
                          bodies.begin() + std::ssize(bodies) * (block + 1) / count));
  }
  const std::vector<Solution> solutions = co_await blocks.run(&Block::time);
  co_return solutions.front();
}

Round ours(Sphere& sphere, double asked, int nodes, double& error) {
  return [&sphere, asked, nodes, &error] {
    orrery::Runtime runtime({.nodes = nodes, .transport = orrery::Transport::shm});
    const Solution solution = runtime.run([&] { return evaluate(sphere.bodies, asked); });
    error = sphere.error_of(solution.accelerations);
    if (error <= asked) return solution.seconds;
    throw std::runtime_error(fmt::format("the forces are off by {:g}", error));
  };
}

}  // namespace

void tree_rows(Report& report) {
  std::optional<Sphere> million;
  const auto sphere = [&]() -> Sphere& { return million ? *million : million.emplace(1'000'000); };

  // REBOUND takes so long that one run serves both rows.
  std::optional<Solution> peer;
  const Round rebound_once = [&] {
    if (peer) return peer->seconds;
    const Ending ending = rebound(sphere().bodies, {"tree", "0.7", fmt::to_string(instant)});
    peer = Solution::after(1, ending.seconds, ending.bodies);
    return peer->seconds;
  };
  for (const auto& [asked, target] : {std::pair(5e-3, 25.0), {3e-4, 6.0}}) {
    const std::string name = fmt::format("tree, one core, 1e6 bodies, error {}", asked);
    if (!report.wants(name)) continue;
    double error = 0;
    Row row = compare(name, target, ours(sphere(), asked, 1, error),
                      {{"REBOUND's tree, theta 0.7, presorted", rebound_once}}, 3);
    row.figures["force_error"] = error;
    row.figures["peer_force_error"] = sphere().error_of(peer->accelerations);
    report.add(row);
  }

  double error = 0;
  if (const std::string name = "tree, two nodes, 1e6 bodies"; report.wants(name)) {
    report.add(compare(name, 1.7, ours(sphere(), 5e-3, 2, error),
                       {{"Orrery on one core", ours(sphere(), 5e-3, 1, error)}}, 5));
  }
  if (const std::string name = "tree, one core, 1e6 bodies for 1e5"; report.wants(name)) {
    Sphere tenth(100'000);
    const Round twelve_tenths = [round = ours(tenth, 5e-3, 1, error)] { return 12 * round(); };
    report.add(compare(name, 1, ours(sphere(), 5e-3, 1, error),
                       {{"12 times that of 1e5 bodies", twelve_tenths}}, 3));
  }
}

}  // namespace bench
