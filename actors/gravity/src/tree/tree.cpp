// The tree among the members of a group: bodies go out to the workers, and their fields come back.

#include <orrery/gravity/tree.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include <orrery/detail/array/streams.hpp>
#include <orrery/node.hpp>

#include "collectives.hpp"
#include "kernel.hpp"
#include "tree/crown.hpp"
#include "tree/exchange.hpp"
#include "tree/walk.hpp"

namespace orrery::gravity {
namespace {

using namespace tree;

/// In seconds of an emulated node, besides the walk.
constexpr double sorting_cost = 30e-9;
constexpr double building_cost = 60e-9;
constexpr double crown_cell_cost = 200e-9;

/// One body out of each `stride`, at a place that no pattern in their order can keep up with.
std::vector<std::size_t> sample_of(std::size_t count, std::size_t stride, std::uint64_t salt) {
  std::vector<std::size_t> places;
  for (std::size_t first = 0; first < count; first += stride) {
    const std::uint64_t word = orrery::detail::scrambled((salt << 32U) + first + 1);
    places.push_back(first + (word % std::min(stride, count - first)));
  }
  return places;
}

/// What a member tells the one that makes the plan.
struct Introduction {
  int node = 0;
  std::vector<Sample> samples;
};

/// Some consecutive bodies of a parcel.
struct Run {
  std::uint32_t branch = 0;
  std::uint32_t count = 0;
};

struct Parcel {
  std::vector<Run> runs;
  std::vector<Point> points;
};

struct Answer {
  std::vector<float> work;  ///< For each body of each run.
  std::vector<Result> results;
};

using Branches = std::map<std::uint32_t, Branch>;  ///< By number.

/// One member's part in one evaluation of the field.
class Evaluation {
 public:
  Evaluation(const Member& me, const Gravity& gravity, std::span<const Body> bodies)
      : me_(me), gravity_(gravity), bodies_(bodies) {
    // Branches stay in the cache, and are small enough for every member to get a few.
    const std::size_t size = std::clamp<std::size_t>(
        gravity.body_count / 4 / static_cast<std::size_t>(me.size()), 128, 2048);
    sampled_ = sample_of(bodies.size(), size / samples_a_branch, me.rank());
  }

  /// `sample_work` is that of the last evaluation, if any, and then that of this one.
  Task<> run(double error, std::vector<float>& sample_work, std::span<Field> result) {
    sample_work.resize(sampled_.size(), 1);
    co_await agree_on_plan(sample_work);
    if (plan_.owners.empty()) {
      std::ranges::fill(result, Field());
      co_return;
    }
    forest_.softening = gravity_.units.softening;
    forest_.error = error;
    co_await build_branches();
    co_await grow_forest();

    const std::function<void(std::size_t, std::size_t)> walk_some = [&](auto first, auto count) {
      walk(forest_, std::span(own_).subspan(first, count));
    };
    co_await in_portions(own_.size(), most_children, walk_some);
    for (const OwnBranch& own : own_) charge(Duration(own.work));

    const BasicVector<float> excess = co_await excess_force();
    Task<std::map<int, Answer>> crossing = exchange(me_, plan_, answers());
    const std::map<int, Answer> answered = co_await crossing;
    unpack(answered, excess, sample_work, result);
  }

 private:
  /// The plan is empty if there are no bodies.
  Task<> agree_on_plan(std::span<const float> sample_work) {
    Introduction own{this_node()};
    for (std::size_t i = 0; i < sampled_.size(); ++i) {
      const Vector at = bodies_[sampled_[i]].position;
      if (is_finite(at)) own.samples.push_back({{at.x, at.y, at.z}, sample_work[i]});
    }
    const std::vector<Introduction> members = co_await me_.gather(own, 0);

    std::vector<Sample> samples;
    std::vector<int> workers;
    std::set<int> nodes;
    for (int rank = 0; rank < std::ssize(members); ++rank) {
      samples.insert(samples.end(), members[rank].samples.begin(), members[rank].samples.end());
      if (nodes.insert(members[rank].node).second) workers.push_back(rank);
    }
    charge(Duration(building_cost * static_cast<double>(samples.size())));
    if (!samples.empty()) plan_ = Plan::of(samples, workers);
    for (const Introduction& member : members) plan_.hosts.push_back(member.node);
    plan_ = co_await me_.broadcast(plan_, 0);
  }

  std::map<int, Parcel> parcels() {
    branches_ = plan_.branches_of(bodies_);
    counts_.resize(plan_.owners.size());
    for (const std::uint32_t branch : branches_) ++counts_[branch];

    std::map<int, Parcel> all;
    std::map<int, std::size_t> sizes;
    for (std::uint32_t branch = 0; branch < counts_.size(); ++branch) {
      if (counts_[branch] == 0) continue;
      all[plan_.owners[branch]].runs.push_back({branch, counts_[branch]});
      sizes[plan_.owners[branch]] += counts_[branch];
    }
    std::vector<Point*> next(counts_.size());
    for (auto& [owner, parcel] : all) {
      parcel.points.resize(sizes[owner]);
      Point* place = parcel.points.data();
      for (const Run& run : parcel.runs) next[run.branch] = std::exchange(place, place + run.count);
    }
    const double per_length = 1 / gravity_.units.length;
    const double per_mass = 1 / gravity_.units.mass;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      // One that has left the finite numbers has ruined the run, and must not stall it too.
      const Body body = is_finite(bodies_[i].position) ? bodies_[i] : Body();
      *next[branches_[i]]++ = {body.position * per_length,
                               static_cast<float>(body.mass * per_mass)};
    }
    charge(Duration(sorting_cost * static_cast<double>(bodies_.size())));
    return all;
  }

  Task<> build_branches() {
    Task<std::map<int, Parcel>> crossing = exchange(me_, plan_, parcels());
    std::map<int, Parcel> arrived = co_await crossing;
    const auto stretch = std::ranges::equal_range(plan_.owners, me_.rank());
    first_own_ = static_cast<std::uint32_t>(stretch.begin() - plan_.owners.begin());
    own_.resize(stretch.size());

    std::vector<std::vector<std::span<const Point>>> pieces(own_.size());
    for (const auto& [sender, parcel] : arrived) {
      const Point* next = parcel.points.data();
      for (const Run& run : parcel.runs) {
        pieces[run.branch - first_own_].emplace_back(std::exchange(next, next + run.count),
                                                     run.count);
      }
      senders_[sender] = parcel.runs;
      charge(Duration(building_cost * static_cast<double>(parcel.points.size())));
    }
    const std::function<void(std::size_t, std::size_t)> build = [&](auto first, auto count) {
      std::vector<Point> points;
      for (std::size_t i = first; i < first + count; ++i) {
        points.clear();
        for (const auto piece : pieces[i]) points.insert(points.end(), piece.begin(), piece.end());
        own_[i] = build_branch(points, forest_.error < fine_error ? 320 : 208);
      }
    };
    co_await in_portions(own_.size(), 1, build);
  }

  /// Builds the crown, and borrows the branches that the walk will open.
  Task<> grow_forest() {
    co_await build_whole_crown();
    forest_.branches.resize(own_.empty() ? 0 : plan_.owners.size());
    for (std::uint32_t i = 0; i < own_.size(); ++i) {
      forest_.branches[first_own_ + i] = &own_[i].branch;
      estimate_pulls(own_[i], first_own_ + i, forest_.crown, forest_.softening);
    }
    if (plan_.owners.front() == plan_.owners.back()) co_return;

    std::vector<std::uint32_t> wanted;
    if (!own_.empty()) scout(forest_, own_, wanted);
    std::vector<bool> is_asked(plan_.owners.size());
    std::map<int, std::vector<std::uint32_t>> requests;
    for (const std::uint32_t branch : wanted) {
      if (forest_.branches[branch] != nullptr || is_asked[branch]) continue;
      is_asked[branch] = true;
      requests[plan_.owners[branch]].push_back(branch);
    }
    const auto asked = co_await me_.sparse_exchange(requests);
    co_await swap_branches(asked);
  }

  /// A few at a time, since a long message would go through fresh memory at each of its copies.
  Task<> swap_branches(const std::map<int, std::vector<std::uint32_t>>& asked) {
    constexpr std::size_t branches_a_round = 16;
    const std::size_t rounds = 1 + (plan_.owners.size() / node_count() / branches_a_round);
    for (std::size_t round = 0; round < rounds; ++round) {
      std::map<int, Branches> loans;
      for (const auto& [borrower, branches] : asked) {
        for (const std::uint32_t branch : branches) {
          if (branch % rounds == round) loans[borrower][branch] = *forest_.branches[branch];
        }
      }
      Task<std::map<int, Branches>> crossing = me_.sparse_exchange(std::move(loans));
      std::map<int, Branches> arrived = co_await crossing;
      for (auto& [lender, branches] : arrived) borrowed_.merge(branches);
    }
    for (const auto& [number, branch] : borrowed_) forest_.branches[number] = &branch;
  }

  Task<> build_whole_crown() {
    std::vector<Stub> stubs;
    stubs.reserve(own_.size());
    for (const OwnBranch& own : own_) {
      stubs.push_back({own.branch.cells.back(), own.sinks.back().box});
    }
    if (plan_.owners.front() != plan_.owners.back()) {
      const std::vector<std::vector<Stub>> stretches = co_await me_.all_gather(stubs);
      if (own_.empty()) co_return;
      stubs.clear();
      for (const auto& stretch : stretches)
        stubs.insert(stubs.end(), stretch.begin(), stretch.end());
    }
    if (own_.empty()) co_return;
    forest_.crown = build_crown(plan_, stubs);
    charge(Duration(crown_cell_cost * static_cast<double>(stubs.size())));
  }

  /// The errors add up to a small net force, which would move the whole system. Each body gives up
  /// this share of the size of its own force, which is less than the mean error, to cancel that.
  Task<BasicVector<float>> excess_force() const {
    std::vector<double> sums(4 * plan_.owners.size());
    for (std::size_t i = 0; i < own_.size(); ++i) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sums[(4 * (first_own_ + i)) + axis] = own_[i].net_force[axis];
      }
      sums[(4 * (first_own_ + i)) + 3] = own_[i].gross_force;
    }
    co_await add_up(me_, sums);
    std::array<double, 4> total{};
    for (std::size_t i = 0; i < sums.size(); ++i) total[i % 4] += sums[i];
    if (!std::isnormal(total[3])) co_return BasicVector<float>();
    co_return (Vector{total[0], total[1], total[2]} * (1 / total[3])).as<float>();
  }

  /// It frees the tree.
  std::map<int, Answer> answers() {
    forest_ = {};
    borrowed_.clear();
    std::map<int, Answer> all;
    std::vector<std::size_t> taken(own_.size());
    for (const auto& [sender, runs] : senders_) {
      Answer& answer = all[sender];
      std::size_t count = 0;
      for (const Run& run : runs) count += run.count;
      answer.results.reserve(count);
      for (const Run& run : runs) {
        const OwnBranch& own = own_[run.branch - first_own_];
        std::size_t& first = taken[run.branch - first_own_];
        const auto results = std::span(own.results).subspan(first, run.count);
        first += run.count;
        answer.results.insert(answer.results.end(), results.begin(), results.end());
        answer.work.push_back(static_cast<float>(
            building_cost + (own.work / static_cast<double>(own.results.size()))));
      }
    }
    own_.clear();
    return all;
  }

  void unpack(const std::map<int, Answer>& answered, BasicVector<float> excess,
              std::span<float> sample_work, std::span<Field> fields) const {
    std::vector<const Result*> next(counts_.size());
    std::vector<float> work(counts_.size());
    std::size_t branch = 0;
    for (const auto& [owner, answer] : answered) {
      const Result* place = answer.results.data();
      for (const float each : answer.work) {
        while (counts_[branch] == 0) ++branch;
        next[branch] = std::exchange(place, place + counts_[branch]);
        work[branch++] = each;
      }
    }
    const double depth = gravity_.model.gravity * gravity_.units.mass / gravity_.units.length;
    const double pull = depth / gravity_.units.length;
    for (std::size_t i = 0; i < bodies_.size(); ++i) {
      // The results lie in too many runs for the processor to look ahead by itself.
      __builtin_prefetch(next[branches_[std::min(i + 32, bodies_.size() - 1)]]);
      const Result& result = *next[branches_[i]]++;
      fields[i] = {
          (result.acceleration - excess * size_of(result.acceleration)).as<double>() * pull,
          -result.depth * depth};
    }
    for (std::size_t i = 0; i < sampled_.size(); ++i) sample_work[i] = work[branches_[sampled_[i]]];
  }

  const Member& me_;
  const Gravity& gravity_;
  std::span<const Body> bodies_;
  std::vector<std::size_t> sampled_;
  Plan plan_;
  std::vector<std::uint32_t> branches_;  // Of each body.
  std::vector<std::uint32_t> counts_;    // Of this member's bodies, by branch.

  // As a worker.
  std::uint32_t first_own_ = 0;
  std::vector<OwnBranch> own_;
  std::map<int, std::vector<Run>> senders_;
  Branches borrowed_;
  Forest forest_;
};

}  // namespace

Task<> Tree::field(const Member& me, std::span<const Body> bodies, std::span<Field> result) {
  // In a small system the outskirts, which are the hardest, make up more than a percent.
  const double size = std::clamp(static_cast<double>(gravity_.body_count) / 1e6, 1e-2, 1.0);
  const double error = std::min(gravity_.model.force_error, 0.1) * std::pow(size, 0.1) / caution;
  Evaluation evaluation(me, gravity_, bodies);
  co_await evaluation.run(error, sample_work_, result);
}

Task<double> Tree::checked_field(const Member& me, std::span<const Body> bodies,
                                 std::span<Field> result) {
  // The sample's own error is about a fifth. Where forces cancel to rounding, no caution helps.
  const double limit = 0.8 * gravity_.model.force_error;
  constexpr double most_caution = 1000;
  while (true) {
    co_await field(me, bodies, result);
    const double error = co_await sampled_error(me, bodies, result);
    if (error <= limit || caution >= most_caution) co_return error;
    caution = std::min(most_caution, caution * std::min(1.2 * error / limit, 30.0));
  }
}

Task<double> Tree::sampled_error(const Member& me, std::span<const Body> bodies,
                                 std::span<const Field> fields) const {
  constexpr std::size_t wanted = 1000;
  const std::size_t stride = std::max<std::size_t>(1, gravity_.body_count / wanted);
  const std::vector<std::size_t> sampled = sample_of(bodies.size(), stride, ~me.rank());
  std::vector<double> counts(me.size());
  counts[me.rank()] = static_cast<double>(sampled.size());
  co_await add_up(me, counts);
  const auto sum_of = [&](int ranks) {
    return static_cast<std::size_t>(std::accumulate(counts.begin(), counts.begin() + ranks, 0.0));
  };
  const std::size_t first = sum_of(me.rank());
  const std::size_t count = sum_of(me.size());
  if (count == 0) co_return 0;

  // Each member fills in its own entries, so that their sums are the whole sample.
  const double per_length = 1 / gravity_.units.length;
  const double unit = gravity_.model.gravity * gravity_.units.mass * per_length * per_length;
  std::vector<double> probes(6 * count);
  for (std::size_t i = 0; i < sampled.size(); ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      probes[(6 * (first + i)) + axis] = bodies[sampled[i]].position[axis] * per_length;
      probes[(6 * (first + i)) + 3 + axis] = fields[sampled[i]].acceleration[axis] / unit;
    }
  }
  co_await add_up(me, probes);
  const auto vector_at = [](const std::vector<double>& numbers, std::size_t i) {
    return Vector{numbers[3 * i], numbers[(3 * i) + 1], numbers[(3 * i) + 2]};
  };

  std::vector<double> truths(3 * count);
  {
    std::vector<PointMass<double>> points;
    points.reserve(count + bodies.size());
    for (std::size_t i = 0; i < count; ++i) points.push_back({vector_at(probes, 2 * i), 0});
    for (const Body& body : bodies) {
      if (body.mass == 0) continue;
      points.push_back({body.position * per_length, body.mass / gravity_.units.mass});
    }
    std::vector<Vector> sums(points.size());
    const Party<Acceleration<double>> all{points, sums};
    Kernel<Acceleration<double>>{std::max(gravity_.units.softening, least_distance)}.between(
        all.part(0, count), all.part(count, points.size() - count));
    charge(Duration(1.3e-9 * static_cast<double>(count * (points.size() - count))));
    for (std::size_t i = 0; i < truths.size(); ++i) truths[i] = sums[i / 3][i % 3];
  }
  co_await add_up(me, truths);

  std::vector<double> errors(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Vector truth = vector_at(truths, i);
    const double error = length(vector_at(probes, (2 * i) + 1) - truth) / length(truth);
    errors[i] = std::isfinite(error) ? error : 0;
  }
  const auto percentile = errors.begin() + static_cast<std::ptrdiff_t>(count * 99 / 100);
  std::ranges::nth_element(errors, percentile);
  co_return *percentile;
}

}  // namespace orrery::gravity
