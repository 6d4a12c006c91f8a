#include <orrery/graph/repertoire.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "schedule/goal.hpp"

namespace orrery::graph {
namespace {

/// Bruck's method along the rows of a mesh, then along its columns.
class RadixRule {
 public:
  RadixRule(Mesh mesh, int radix) : mesh_(mesh), radix_(radix) {
    for (const bool along_row : {true, false}) {
      const int length = along_row ? mesh.columns : mesh.rows;
      for (int weight = 1; weight < length; weight *= radix) {
        for (int digit = 1; digit < radix && digit * weight < length; ++digit) {
          steps_.push_back({along_row, weight, digit});
        }
      }
    }
  }

  int steps() const { return static_cast<int>(steps_.size()); }

  void operator()(int member, int step, Moves& moves) const {
    const Step& now = steps_[step];
    const int row = member / mesh_.columns;
    const int column = member % mesh_.columns;
    const int own = now.along_row ? column : row;
    const int length = now.along_row ? mesh_.columns : mesh_.rows;
    const int breadth = now.along_row ? mesh_.rows : mesh_.columns;
    const auto member_at = [&](int along, int across) {
      along = wrap(along, length);
      return now.along_row ? across * mesh_.columns + along : along * mesh_.columns + across;
    };
    const int line = now.along_row ? row : column;

    // The distances whose digit of this weight is `digit` come `weight` in a row, once a period.
    const int shift = now.digit * now.weight;
    const int period = now.weight * radix_;
    const int distances =
        length / period * now.weight + std::clamp(length % period - shift, 0, now.weight);

    moves.send(member_at(own + shift, line), distances * breadth, [&](std::vector<Block>& list) {
      for (int across = 0; across < breadth; ++across) {
        for (int first = shift; first < length; first += period) {
          for (int gone = 0; gone < now.weight && first + gone < length; ++gone) {
            // Blocks pass along a row with all their destinations' rows, and along a column with
            // all their origins' columns.
            list.push_back({member_at(own - gone, now.along_row ? line : across),
                            member_at(own + first, now.along_row ? across : line)});
          }
        }
      }
    });
    moves.receive(member_at(own - shift, line));
  }

 private:
  struct Step {
    bool along_row;
    int weight;
    int digit;
  };

  Mesh mesh_;
  int radix_;
  std::vector<Step> steps_;
};

Schedule make(std::string name, Mesh mesh, int radix) {
  RadixRule rule(mesh, std::min(radix, std::max(mesh.rows, mesh.columns)));
  const int steps = rule.steps();
  return {std::move(name), Goal{Collective::complete_exchange, mesh.members()}, steps,
          std::move(rule)};
}

}  // namespace

Schedule direct_exchange(int members) { return make("direct", {1, members}, members); }

Schedule radix_exchange(Mesh mesh, int radix) {
  if (radix < 2 || mesh.rows < 1 || mesh.columns < 1) {
    throw std::invalid_argument(
        fmt::format("there is no exchange of radix {} on {}x{}: the radix starts at 2, sides at 1",
                    radix, mesh.rows, mesh.columns));
  }
  return make(fmt::format("radix-{}", radix), mesh, radix);
}

}  // namespace orrery::graph
