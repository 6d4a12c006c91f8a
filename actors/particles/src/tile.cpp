#include "tile.hpp"

#include <orrery/io/state_hash.hpp>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <numeric>
#include <stdexcept>

#include "claims.hpp"
#include "jumps.hpp"

namespace orrery::detail::particles {
namespace {

/// What a phase draws random numbers for, besides its agents' own use.
enum class Use : std::uint64_t { colours = 1, turns, claims, orders };

std::uint64_t key_for(Use use, std::uint64_t key) {
  return scrambled(scrambled(key) ^ static_cast<std::uint64_t>(use));
}

/// A word gives two places: the second comes from what the first has left over.
template <class T>
void shuffle(std::vector<T>& items, AgentRandom random) {
  __extension__ using Product = unsigned __int128;
  for (std::size_t left = items.size(); left > 1; left -= 2) {
    const Product first = Product{random()} * left;
    const Product second = Product{static_cast<std::uint64_t>(first)} * (left - 1);
    std::swap(items[left - 1], items[static_cast<std::size_t>(first >> 64U)]);
    std::swap(items[left - 2], items[static_cast<std::size_t>(second >> 64U)]);
  }
}

std::vector<Row> first_rows(Row count) {
  std::vector<Row> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// Marks and gives those that have yet to act. Others have come from a tile of an earlier colour.
std::vector<Row> enlist(std::span<std::uint8_t> marks) {
  std::uint8_t any = 0;
  for (const std::uint8_t mark : marks) any |= mark;
  std::vector<Row> rows = first_rows(static_cast<Row>(marks.size()));
  if ((any & has_acted) != 0) {
    std::erase_if(rows, [marks](Row row) { return (marks[row] & has_acted) != 0; });
  }
  for (std::uint8_t& mark : marks) mark |= has_acted;
  return rows;
}

/// Soon at first, since a start may be lopsided, and then at intervals.
bool is_time_to_balance(std::int64_t step) {
  constexpr int interval = 32;
  return step % interval == 0 || step == 2 || step == 8;
}

}  // namespace

std::vector<Row> order_of(std::span<const std::uint64_t> ids) {
  std::vector<Row> rows = first_rows(static_cast<Row>(ids.size()));
  std::ranges::sort(rows, {}, [ids](Row row) { return ids[row]; });
  return rows;
}

struct Tile::OpenPhase {
  explicit OpenPhase(const AnyPhase& phase)
      : kind(phase.kind), acts(std::get_if<ActPhase>(&phase.work)) {
    if (acts != nullptr) {
      kernel = acts->act.open();
    } else {
      law.emplace(std::get<PairPhase>(phase.work));
    }
  }

  std::size_t kind;
  const ActPhase* acts;
  std::function<ActKernel> kernel;
  std::optional<OpenLaw> law;
};

Tile::Tile(Index index, const Plan& plan, const std::vector<Kind>& kinds)
    : plan_(plan),
      makers_(kinds),
      index_(index),
      bounds_(plan.tiling.bounds_of(index)),
      pairs_(kinds.size()),
      ids_{index, plan.tiling.tile_count()} {
  for (const Kind& kind : kinds) kinds_.push_back(kind.make.get()());
}

void Tile::check_whole() const {
  if (is_broken_) throw std::logic_error("the world has failed part of the way through a step");
}

void Tile::check_restored() const {
  if (step_ < 0 || step_ > INT64_MAX / 2) {
    throw std::runtime_error(fmt::format("a world cannot be at step {}", step_));
  }
  const Bounds territory = plan_.territory_of(index_);
  for (const auto& kind : kinds_) {
    const Places places = kind->places();
    for (Row row = 0; row < kind->size(); ++row) {
      const Position at = places[row];
      const bool is_inside = plan_.space.holds(at);
      if (is_inside && (!is_settled_ || territory.holds(at))) continue;
      throw std::runtime_error(
          fmt::format("{} {} {}", name_of(kind->type()), kind->ids[row],
                      is_inside ? "is in another's tile" : objection_to(plan_.space, at)));
    }
  }
}

void Tile::begin_change() {
  check_whole();
  is_broken_ = true;
}

Population& Tile::population(std::size_t kind) const {
  check_whole();
  return *kinds_[kind];
}

std::uint64_t Tile::next_key() {
  return scrambled(scrambled(plan_.seed + static_cast<std::uint64_t>(StreamTag::agents)) +
                   phases_++);
}

Scene::Setting Tile::setting(std::uint64_t key, Manner manner, GroundWindow* ground, Jumps* jumps) {
  return {plan_, bounds_, kinds_, ids_, step_, key, manner, ground, jumps};
}

Task<std::uint64_t> Tile::reserve_ids(const Subdomain& here, Index count) {
  check_whole();
  const std::uint64_t first = co_await here.member().all_reduce(ids_.next - index_, maximum);
  ids_.next = first + count + index_;
  co_return first;
}

void Tile::on(Receive&& order) {
  population(order.kind).anchors.reset();
  population(order.kind).add(std::move(order.party));
}

Task<std::uint64_t> Tile::make(const Subdomain& here, std::size_t kind, Index count,
                               const PackedKernel<MakeKernel>& make) {
  const std::uint64_t first_id = co_await reserve_ids(here, count);
  begin_change();
  const Crossing crossing(plan_, here);
  const std::function<MakeKernel> kernel = make.open();
  const std::uint64_t key = next_key();
  Population& population = *kinds_[kind];
  // Most are made in another tile than their own, so only some are on their way at a time.
  const Index batch = std::max(Index{1} << 18U, (count / 8) + 1);
  for (Index done = 0; done < count; done += batch) {
    const auto share_before = [&](Index tile) {
      return done + (std::min(batch, count - done) * tile / ids_.stride);
    };
    const Index first = share_before(index_);
    const Index share = share_before(index_ + 1) - first;
    population.add_blanks(first_id + first, share);
    {
      Scene scene(setting(key, Manner::alone), kind);
      kernel(scene, first, share);
    }
    co_await end_phase(here, crossing, scrambled(key + done));
    co_await settle(crossing);
  }
  end_change();
  co_return first_id;
}

Task<Tile::Progress> Tile::step(const Subdomain& here, const std::vector<AnyPhase>& phases,
                                std::optional<std::int64_t> steps) {
  begin_change();
  const Crossing crossing(plan_, here);
  const std::vector<OpenPhase> open(phases.begin(), phases.end());
  Progress progress;
  while (progress.steps < steps.value_or(1) && !progress.wants_balancing) {
    for (const OpenPhase& phase : open) {
      Task<> running = phase.law ? add_forces(here, crossing, phase) : act(here, crossing, phase);
      co_await running;
    }
    ++progress.steps;
    if (steps) progress.wants_balancing = is_time_to_balance(++step_) && plan_.balances;
  }
  co_await close_window();
  end_change();
  co_return progress;
}

Task<> Tile::act(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase) {
  const Manner manner = phase.acts->manner;
  const std::uint64_t key = next_key();
  if (manner != Manner::alone || phase.acts->ground) co_await settle(crossing);
  if (manner == Manner::in_turn) {
    co_await take_turns(here, crossing, phase, key);
  } else {
    std::vector<Row> sizes;
    sizes.reserve(kinds_.size());
    for (const auto& kind : kinds_) sizes.push_back(kind->size());
    if (manner == Manner::together) co_await crossing.fetch_ghosts(kinds_);
    Task<> performance = perform(here, phase, key, first_rows(sizes[phase.kind]));
    co_await performance;
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) kinds_[kind]->truncate(sizes[kind]);
  }
  co_await end_phase(here, crossing, key);
}

Task<> Tile::take_turns(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase,
                        std::uint64_t key) {
  std::vector<Point> colours = crossing.all_colours();
  shuffle(colours, AgentRandom(key_for(Use::colours, key), 0));
  Population& actors = *kinds_[phase.kind];
  Jumps jumps(plan_, index_, actors);
  for (const Point colour : colours) {
    const Row own = actors.size();
    co_await crossing.lend_to(colour, kinds_);
    std::vector<Row> rows;
    if (colour == crossing.colour()) {
      rows = enlist(std::span(actors.marks).first(own));
      shuffle(rows, AgentRandom(key_for(Use::turns, key), index_));
    }
    const bool may_jump = !rows.empty() && !plan_.is_one_tile();
    if (may_jump) jumps.note_starts(own);
    Task<> performance = perform(here, phase, key, std::move(rows), may_jump ? &jumps : nullptr);
    co_await performance;
    if (may_jump) jumps.put_off_all();
    co_await crossing.give_back(colour, kinds_);
  }
  jumps.land();
}

Task<> Tile::perform(const Subdomain& here, const OpenPhase& phase, std::uint64_t key,
                     std::vector<Row> rows, Jumps* jumps) {
  const std::optional<Ground>& ground = phase.acts->ground;
  if (ground && !rows.empty() && !(window_ && window_->shows(*ground))) {
    co_await close_window();
    co_await window_.emplace(plan_, bounds_, *ground).fetch();
  }
  // A node whose tiles had begun to compute would keep the others waiting for its cells.
  if (ground && node_count() > 1 && !plan_.is_one_tile()) co_await here.member().barrier();
  if (rows.empty()) co_return;
  {
    Scene scene(setting(key, phase.acts->manner, ground ? &*window_ : nullptr, jumps), phase.kind);
    scene.guard([&] { phase.kernel(scene, rows); });
  }
  // The only tile has no neighbour to share cells with, and keeps them until its last step.
  if (!plan_.is_one_tile()) co_await close_window();
}

Task<> Tile::close_window() {
  if (window_) co_await window_->store();
  window_.reset();
}

Task<> Tile::end_phase(const Subdomain& here, const Crossing& crossing, std::uint64_t key) {
  for (const auto& kind : kinds_) kind->end_phase();
  // In a box, agents may stay in the wrong tile until one looks for another.
  is_settled_ = plan_.space.is_grid();
  if (!is_settled_) co_return;
  const bool any_claims = co_await crossing.settle(kinds_);
  if (any_claims) co_await settle_claims(plan_, here, kinds_, key_for(Use::claims, key));
}

Task<> Tile::settle(const Crossing& crossing) {
  for (const auto& kind : kinds_) kind->anchors.reset();
  if (!std::exchange(is_settled_, true)) co_await crossing.settle(kinds_);
}

Task<> Tile::add_forces(const Subdomain& here, const Crossing& crossing, const OpenPhase& phase) {
  Population& population = *kinds_[phase.kind];
  PairForces& pairs = pairs_[phase.kind];
  const PairForces::Need need = co_await pairs.need(plan_, here, population);
  if (need == PairForces::Need::anchoring) {
    population.anchors.reset();
    co_await crossing.settle(Populations(kinds_).subspan(phase.kind, 1));
    PairForces::anchor(plan_, here, population);
  }
  if (need != PairForces::Need::nothing) co_await pairs.list(plan_, here, population);
  co_await pairs.evaluate(plan_, here, population, *phase.law);
}

Task<PairTotals> Tile::pair_totals(const Subdomain& here, std::size_t kind, const PairPhase& law) {
  const OpenLaw open(law);
  Population* particles = &population(kind);
  PairForces* pairs = &pairs_[kind];
  const PairForces::Need need = co_await pairs->need(plan_, here, *particles);
  // To anchor the particles anew would change the order of later sums, so that is done to a copy.
  const std::unique_ptr<Population> spare = makers_[kind].make.get()();
  PairForces spare_pairs;
  if (need == PairForces::Need::anchoring) {
    spare->add(particles->copy(first_rows(particles->size())));
    const Crossing crossing(plan_, here);
    co_await crossing.settle(Populations(&spare, 1));
    PairForces::anchor(plan_, here, *spare);
    particles = spare.get();
    pairs = &spare_pairs;
  }
  if (need != PairForces::Need::nothing) co_await pairs->list(plan_, here, *particles);
  co_return co_await pairs->evaluate(plan_, here, *particles, open);
}

Task<> Tile::obey(const Subdomain& here, const std::vector<Order>& orders) {
  begin_change();
  boost::unordered_flat_map<std::uint64_t, std::pair<std::size_t, Row>> found;
  for (const Order& order : orders) found[order.id] = {0, no_row};
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    for (Row row = 0; row < kinds_[kind]->size(); ++row) {
      const auto entry = found.find(kinds_[kind]->ids[row]);
      if (entry != found.end()) entry->second = {kind, row};
    }
  }

  const std::uint64_t key = next_key();
  for (std::size_t number = 0; number < orders.size(); ++number) {
    const Order& order = orders[number];
    Population& population = *kinds_[order.kind];
    const auto* const act = std::get_if<PackedKernel<ActKernel>>(&order.work);
    const auto [kind, row] = found[order.id];
    if (act != nullptr ? row == no_row : number % ids_.stride != index_) continue;
    Scene scene(setting(scrambled(key_for(Use::orders, key) + number), Manner::alone), order.kind);
    if (act == nullptr) {
      population.add_blanks(std::exchange(ids_.next, ids_.next + ids_.stride), 1);
      std::get<PackedKernel<MakeKernel>>(order.work).open()(scene, 0, 1);
    } else if (kind != order.kind) {
      throw std::invalid_argument(fmt::format("an order for a {} names {} {}",
                                              name_of(population.type()),
                                              name_of(kinds_[kind]->type()), order.id));
    } else if ((population.marks[row] & is_dead) == 0) {
      scene.guard([&, own = row] { act->open()(scene, Rows(&own, 1)); });
    }
  }
  const Crossing crossing(plan_, here);
  co_await end_phase(here, crossing, key);
  end_change();
}

std::vector<Packed> Tile::survey(std::size_t kind, const PackedKernel<SurveyKernel>& look) const {
  return {look.open()(population(kind))};
}

std::vector<Party> Tile::copy(std::size_t kind) const {
  return {population(kind).copy(first_rows(population(kind).size()))};
}

std::vector<double> Tile::numbers(const Measure& measure) const {
  return measure.numbers.open()(population(measure.kind));
}

std::vector<Readings> Tile::read(std::size_t kind, const std::vector<Measure>& measures) const {
  std::vector<Readings> one(1);
  one[0].ids = population(kind).ids;
  const Places places = population(kind).places();
  for (Row row = 0; row < population(kind).size(); ++row) one[0].places.push_back(places[row]);
  for (const Measure& measure : measures) one[0].columns.push_back(numbers(measure));
  return one;
}

std::string Tile::state_hash() const {
  check_whole();
  checkpoint::Encoder encoder;  // Unlike their bytes in memory, this holds no padding.
  for (const auto& kind : kinds_) kind->transfer(encoder);
  io::StateHash hash;
  hash.add(std::as_bytes(std::span(encoder.bytes())));
  return hash.text();
}

}  // namespace orrery::detail::particles
