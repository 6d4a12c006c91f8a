#pragma once

#include <orrery/detail/particles/handle.hpp>

#include "ground_window.hpp"
#include "pair_forces.hpp"

namespace orrery::detail::particles {

/// The ids of some agents, and some measures of them.
struct Readings {
  std::vector<std::uint64_t> ids;
  std::vector<Position> places;
  std::vector<std::vector<double>> columns;
};

/// Joins the tiles' lists.
struct Concatenate {
  template <class T>
  std::vector<T> operator()(std::vector<T> left, std::vector<T> right) const {
    std::ranges::move(right, std::back_inserter(left));
    return left;
  }
};

/// The rows that put these ids in order.
std::vector<Row> order_of(std::span<const std::uint64_t> ids);

/// The actor that holds the agents of one box of a world.
class Tile {
 public:
  struct Receive {
    std::size_t kind = 0;
    Party party;
  };

  /// How far a call of `step` has come.
  struct Progress {
    std::int64_t steps = 0;
    bool wants_balancing = false;
  };

  Tile(Index index, const Plan& plan, const std::vector<Kind>& kinds);

  /// Sets aside so many ids, and gives the first.
  Task<std::uint64_t> reserve_ids(const Subdomain& here, Index count);
  void on(Receive&& order);
  Task<std::uint64_t> make(const Subdomain& here, std::size_t kind, Index count,
                           const PackedKernel<MakeKernel>& make);

  /// With no `steps`, the phases happen once and are not counted as one.
  Task<Progress> step(const Subdomain& here, const std::vector<AnyPhase>& phases,
                      std::optional<std::int64_t> steps);
  Task<> obey(const Subdomain& here, const std::vector<Order>& orders);

  // These change nothing that a later step depends on.
  std::int64_t steps_taken() const { return step_; }
  std::size_t count(std::size_t kind) const { return population(kind).size(); }
  Task<PairTotals> pair_totals(const Subdomain& here, std::size_t kind, const PairPhase& law);
  std::vector<Packed> survey(std::size_t kind, const PackedKernel<SurveyKernel>& look) const;
  std::vector<Party> copy(std::size_t kind) const;
  std::vector<Readings> read(std::size_t kind, const std::vector<Measure>& measures) const;
  std::vector<double> numbers(const Measure& measure) const;
  std::string state_hash() const;

  template <class Archive>
  void serialize(Archive& archive) {
    if constexpr (Archive::is_loading::value) {
      is_broken_ = false;
      window_.reset();
      pairs_.assign(kinds_.size(), {});
    }
    check_whole();
    archive(step_, phases_, ids_.next, is_settled_);
    for (const auto& kind : kinds_) kind->transfer(archive);
    if constexpr (std::same_as<Archive, checkpoint::Decoder>) check_restored();
  }

 private:
  struct OpenPhase;

  void check_whole() const;
  /// Throws for a state that no step can have left, and that the next would trust.
  void check_restored() const;
  /// Until `end_change`, an exception leaves the world broken.
  void begin_change();
  void end_change() { is_broken_ = false; }
  Population& population(std::size_t kind) const;

  /// Names the random numbers of the next phase.
  std::uint64_t next_key();
  Scene::Setting setting(std::uint64_t key, Manner manner, GroundWindow* ground = nullptr,
                         Jumps* jumps = nullptr);

  Task<> act(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase);
  Task<> take_turns(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase,
                    std::uint64_t key);
  Task<> perform(const Subdomain& here, const OpenPhase& phase, std::uint64_t key,
                 std::vector<Row> rows, Jumps* jumps = nullptr);
  Task<> close_window();
  Task<> end_phase(const Subdomain& here, const Crossing& crossing, std::uint64_t key);
  Task<> settle(const Crossing& crossing);
  Task<> add_forces(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase);

  const Plan& plan_;
  const std::vector<Kind>& makers_;
  Index index_;
  Bounds bounds_;
  std::vector<std::unique_ptr<Population>> kinds_;
  std::vector<PairForces> pairs_;  // By kind.
  std::optional<GroundWindow> window_;

  // These are the same in every tile, but for the next id.
  std::int64_t step_ = 0;
  std::uint64_t phases_ = 0;
  IdSource ids_;
  bool is_settled_ = true;  // Whether every agent is in its own tile.
  bool is_broken_ = false;
};

}  // namespace orrery::detail::particles
