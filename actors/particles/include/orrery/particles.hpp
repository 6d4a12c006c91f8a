#pragma once

#include <orrery/detail/domain/typed.hpp>
#include <orrery/detail/particles/handle.hpp>
#include <orrery/io/image.hpp>

namespace orrery {

/// A function from a number and an `Agent&` to a new agent.
template <class Make>
concept AgentMaker = AgentKind<std::invoke_result_t<const Make&, Index, Agent&>>;

/// What a timeline gives its handlers.
template <class E>
concept TimedEvent = requires(const E& event) {
  { event.now() } -> std::same_as<double>;
  { event.index() } -> std::same_as<Index>;
};

/// Particles or agents of one or more kinds, which move in a space and meet their neighbours. They
/// are rows in tiles, and the tiles are actors.
///
/// Like an `Array`, this is a handle: trivially copyable, owning nothing, and free to travel. Await
/// each operation before the next. If an agent's function throws, so does the operation, with an
/// `ActorError`, and the world cannot be used or saved again.
template <AgentKind... Kinds>
class World {
  using Handle = detail::particles::Handle;
  template <class Function>
  using KindOf = detail::particles::KindOf<Function>;

 public:
  World() = default;
  explicit World(const Handle& handle) : handle_(handle) {}

  const Space& space() const { return handle_.space; }
  const Tiling& tiling() const { return handle_.domain.tiling(); }

  /// Adds `make(number, me)` for each number below `count`, on all nodes. Gives the first one's id,
  /// from which the others count on.
  template <AgentMaker Make>
  Task<std::uint64_t> add(Index count, Make&& make) const {
    detail::refuse_unsafe_temporaries<Make>();
    using T = std::invoke_result_t<const Make&, Index, Agent&>;
    using Loop = detail::particles::MakeLoop<T, std::decay_t<Make>>;
    return detail::particles::add(handle_, kind<T>(), sizeof(T), count,
                                  detail::pack_kernel<Loop>(make));
  }
  /// Adds these. Throws `std::out_of_range`, and adds none, if one cannot be where it is.
  template <AgentKind T>
  Task<std::uint64_t> add(const std::vector<T>& agents) const {
    auto all = std::make_unique<detail::particles::PopulationOf<T>>();
    all->agents = agents;
    all->ids.resize(agents.size());
    return detail::particles::add(handle_, kind<T>(), std::move(all));
  }

  /// Takes steps, each of which is these phases. The tiles need no word from the caller meanwhile.
  template <AgentKind... Ts>
  Task<> step(const Phases<Ts...>& phases, std::int64_t steps = 1) const {
    return detail::particles::step(handle_, untyped(phases), steps);
  }
  template <AgentKind T>
  Task<> step(const Phase<T>& phase, std::int64_t steps = 1) const {
    return step(Phases<T>(phase), steps);
  }
  /// Has a phase happen once, outside the steps.
  template <AgentKind T>
  Task<> apply(const Phase<T>& phase) const {
    return detail::particles::apply(handle_, untyped(Phases<T>(phase)));
  }
  Task<std::int64_t> steps_taken() const { return detail::particles::steps_taken(handle_); }

  /// Runs a timeline until `time`, and then carries out what its events have ordered, by their
  /// times and elements.
  template <class Clock>
    requires requires(Clock& timeline) { timeline.run_until(0.0); }
  Task<> follow(Clock& timeline, double time) const {
    return detail::particles::follow(handle_, [&timeline, time] { return run_to(timeline, time); });
  }
  /// For an event that is being followed: the agent with this id, if it lives, acts as in `each`.
  template <TimedEvent E, Behaviour Function>
  void order(const E& event, std::uint64_t id, Function act) const {
    using namespace detail::particles;
    place_order(handle_, {event.now(), 0, event.index(), kind<KindOf<Function>>(), id,
                          detail::pack_kernel<ActLoop<Function, Manner::alone>>(std::move(act))});
  }
  /// The same, to add an agent.
  template <TimedEvent E, AgentKind T>
  void order_birth(const E& event, T agent) const {
    using namespace detail::particles;
    place_order(handle_,
                {event.now(), 0, event.index(), kind<T>(), 0,
                 detail::pack_kernel<MakeLoop<T, CopyOf<T>>>(CopyOf<T>{std::move(agent)})});
  }

  template <AgentKind T>
  Task<std::size_t> count() const {
    return detail::particles::count(handle_, kind<T>());
  }
  template <AgentMeasure Predicate>
  Task<std::size_t> count(Predicate&& predicate) const {
    return reduce(std::forward<Predicate>(predicate), detail::CountTrue{});
  }
  /// Combines `function(agent)` over all of its kind, in an order that the nodes do not change.
  template <AgentMeasure Function, std::copyable Operation>
  [[nodiscard]] auto reduce(Function&& function, Operation operation) const {
    detail::refuse_unsafe_temporaries<Function>();
    using Loop = detail::particles::FoldLoop<std::decay_t<Function>, Operation>;
    return Loop::finish(detail::particles::survey(handle_, kind<KindOf<Function>>(),
                                                  detail::pack_kernel<Loop>(function, operation)),
                        operation);
  }
  /// Counts `function(agent)` in equal bins from `low` to `high`, both included, as NumPy does.
  template <AgentMeasure Function>
    requires(!Place<detail::particles::ValueOf<Function>>)
  Task<std::vector<std::size_t>> histogram(Function function, double low, double high,
                                           std::size_t bins) const {
    return detail::particles::histogram(handle_, measure({}, function), low, high, bins);
  }
  /// The energy and the virial of the particles of a kind, under a law.
  template <AgentKind T, PairLaw<T> Law>
    requires std::same_as<decltype(T::at), Position>
  Task<PairTotals> pair_totals(const Law& law) const {
    using Loop = detail::particles::PairLoop<T, std::decay_t<Law>, true>;
    return detail::particles::pair_totals(handle_, kind<T>(),
                                          {Loop::sees_agents, detail::pack_kernel<Loop>(law)});
  }

  /// All of a kind, with their ids, in the order of those.
  template <AgentKind T>
  Task<std::vector<std::pair<std::uint64_t, T>>> read() const {
    detail::particles::PopulationOf<T> all;
    co_await detail::particles::gather(handle_, kind<T>(), all);
    std::vector<std::pair<std::uint64_t, T>> agents(all.size());
    for (std::size_t i = 0; i < agents.size(); ++i) {
      agents[i] = {all.ids[i], std::move(all.agents[i])};
    }
    co_return agents;
  }

  /// Writes the ids and positions of a kind, and a column for each name and the function that
  /// follows it, which gives a number or a `Vector`. The file is a `.vtp` for ParaView or an `.xyz`
  /// for OVITO. A `*` in its name stands for the number of the step.
  template <AgentKind T, class... Columns>
  Task<> write_frame(const std::filesystem::path& path, const Columns&... columns) const {
    std::vector<detail::particles::Measure> measures;
    add_measures<T>(measures, columns...);
    return detail::particles::write_frame(handle_, kind<T>(), path, std::move(measures));
  }

  /// Gives an `io::PngWriter` its picture or an `io::GifWriter` a frame, seen along z. Each `shade`
  /// gives the agents of its kind a level from 0 to 1, and the highest shows.
  template <class Writer, AgentMeasure... Shades>
    requires requires(Writer& writer, std::span<const std::uint8_t> rows) {
      writer.write_rows(rows);
    }
  Task<> draw(Writer& writer, Extent pixels, Shades... shades) const {
    static_assert((!Place<detail::particles::ValueOf<Shades>> && ...),
                  "orrery: a shade is one number.");
    return detail::particles::draw(
        handle_, pixels, {measure({}, shades)...},
        [&writer](std::span<const std::uint8_t> rows) { writer.write_rows(rows); });
  }
  /// The same as a PNG file, in the default palette.
  template <AgentMeasure... Shades>
  Task<> draw(std::filesystem::path png, Extent pixels, Shades... shades) const {
    io::PngWriter picture(png, pixels.width(), pixels.height(), io::default_palette());
    co_await draw(picture, pixels, shades...);
    picture.commit();
  }

  /// A fingerprint of every field of every agent.
  Task<std::string> state_hash() const { return detail::particles::state_hash(handle_); }

  /// What `checkpoint.add(name, world)` calls. It requires the space and the options.
  void add_to(Checkpoint& checkpoint, const std::string& name) const {
    detail::particles::add_to(checkpoint, name, handle_);
  }

  Task<> destroy() const { return detail::particles::destroy_tiles(handle_); }

 private:
  template <class T>
  static constexpr std::size_t kind() {
    static_assert((std::same_as<T, Kinds> + ...) == 1,
                  "orrery: the world has no such kind of agent. List it once in `spawn_world`.");
    constexpr std::array matches{std::same_as<T, Kinds>...};
    return std::ranges::find(matches, true) - matches.begin();
  }

  template <class Clock>
  static Task<> run_to(Clock& timeline, double time) {
    co_await timeline.run_until(time);
  }

  template <class... Ts>
  static std::vector<detail::particles::AnyPhase> untyped(const Phases<Ts...>& phases) {
    return std::apply(
        [](const Phase<Ts>&... each) {
          return std::vector<detail::particles::AnyPhase>{{kind<Ts>(), each.work}...};
        },
        phases);
  }

  template <class Function>
  static detail::particles::Measure measure(std::string name, Function function) {
    using Loop = detail::particles::ColumnLoop<Function>;
    return {std::move(name), kind<KindOf<Function>>(), Loop::width,
            detail::pack_kernel<Loop>(std::move(function))};
  }

  template <class T>
  static void add_measures(std::vector<detail::particles::Measure>& /*measures*/) {}

  template <class T, AgentMeasure Function, class... More>
    requires std::same_as<KindOf<Function>, T>
  static void add_measures(std::vector<detail::particles::Measure>& measures, std::string name,
                           Function function, const More&... more) {
    measures.push_back(measure(std::move(name), std::move(function)));
    add_measures<T>(measures, more...);
  }

  Handle handle_;
};

/// Creates a world with no agents yet. Throws `std::invalid_argument` for one that makes no sense.
template <AgentKind... Kinds>
  requires(sizeof...(Kinds) > 0)
Task<World<Kinds...>> spawn_world(const Space& space, const WorldOptions& options = {}) {
  using namespace detail::particles;
  return detail::typed<World<Kinds...>>(
      spawn_tiles(space, options,
                  {Kind{detail::CodePointer(&PopulationOf<Kinds>::make), sizeof(Kinds),
                        std::same_as<decltype(Kinds::at), Point>}...}));
}

}  // namespace orrery
