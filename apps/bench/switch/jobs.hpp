#pragma once

// Jobs that give every node the same work however many nodes there are. So what a job costs, over
// the node count, should grow no faster than that count's logarithm. Each checks its result.

#include <malloc.h>
#include <unistd.h>

#include <orrery/checkpoint.hpp>
#include <orrery/domain.hpp>
#include <orrery/group.hpp>
#include <orrery/runtime.hpp>
#include <orrery/timeline.hpp>

#include <array>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace jobs {

using orrery::Index;
using orrery::Task;

constexpr Index cells_a_node = 4;
constexpr int windows = 4;

inline void require(bool holds) {
  if (!holds) throw std::runtime_error("a job on the switch gave a wrong result");
}

struct Hop {};
struct Breed {};

struct Cell {
  std::int64_t value = 1;

  Task<> await_silence() { return orrery::quiescence(); }
  void raise() { ++value; }
  /// Every other node has three times the load of the rest.
  void work() const {
    orrery::charge(std::chrono::microseconds(orrery::this_index() / cells_a_node % 2 == 0 ? 3 : 1));
  }
  Task<> agree(orrery::Member me) {
    value = co_await me.all_reduce(value, orrery::sum);
    value = co_await me.broadcast(value, 0);
  }
  Task<> agree_in_halves(orrery::Member me) {
    const orrery::Member half = co_await me.split(me.rank() % 2);
    value = co_await half.all_reduce(value, orrery::sum);
  }
  Task<> agree_in_disorder(orrery::Member me) {
    const int key = static_cast<int>(orrery::Random(1, me.rank(), 0).below(me.size()));
    const orrery::Member all = co_await me.split(0, key);
    value = co_await all.all_reduce(value, orrery::sum);
  }
  Task<> pass_to_three(orrery::Member me) {
    std::map<int, int> mail;
    for (const int way : {1, 7, me.size() / 3}) mail[(me.rank() + way) % me.size()] = 1;
    mail = co_await me.sparse_exchange(mail);
    value = std::ssize(mail);
  }
  /// The first half of the tiles has three times the load of the rest.
  Task<> count_neighbours(const orrery::Subdomain& here) {
    orrery::charge(
        std::chrono::microseconds(2 * here.index() < here.tiling().tile_count() ? 3 : 1));
    std::vector<int> ones(here.neighbours().size(), 1);
    ones = co_await here.exchange(ones);
    value = std::ranges::count(ones, 1);
  }
  void on(Breed breed, orrery::Event<Cell>& event) { event.spawn<Cell>(1, breed); }
  void on(Hop hop, orrery::Event<Cell>& event) {
    ++value;
    event.after(1, event.rng().below(event.array<Cell>().size()), hop);
  }
};

inline Task<orrery::Array<Cell>> spawn_cells() {
  return orrery::spawn_array<Cell>(cells_a_node * orrery::node_count());
}

inline Task<> require_mean(orrery::Array<Cell> cells, Index mean) {
  const auto total = co_await cells.reduce(&Cell::value, orrery::sum);
  require(static_cast<Index>(total) == mean * cells.size());
}

inline Task<> start() { co_await spawn_cells(); }

inline Task<> fall_silent() {
  const auto cells = co_await spawn_cells();
  co_await cells.for_each(&Cell::await_silence);
}

inline Task<> reduce() {
  const auto cells = co_await spawn_cells();
  co_await require_mean(cells, 1);
}

/// Has a group with a member on each node run `script`, which leaves `mean` in each.
inline Task<> play(Task<> (Cell::*script)(orrery::Member), Index mean) {
  const auto group = co_await orrery::spawn_group<Cell>(orrery::node_count());
  co_await group.run(script);
  co_await require_mean(group.members(), mean);
}

inline Task<> agree() { return play(&Cell::agree, orrery::node_count()); }
inline Task<> split() { return play(&Cell::agree_in_halves, orrery::node_count() / 2); }
inline Task<> split_in_disorder() { return play(&Cell::agree_in_disorder, orrery::node_count()); }
inline Task<> exchange_sparsely() { return play(&Cell::pass_to_three, 3); }

inline Task<> save_and_restore() {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("orrery-switch-" + std::to_string(getpid()));
  const auto cells = co_await spawn_cells();
  orrery::Checkpoint checkpoint("cells");
  checkpoint.add("cells", cells);
  co_await checkpoint.save(folder);
  co_await cells.for_each(&Cell::raise);
  co_await checkpoint.restore(folder);
  std::filesystem::remove_all(folder);
  co_await require_mean(cells, 1);
}

inline Task<orrery::Array<Cell>> balanced_cells() {
  const auto cells = co_await spawn_cells();
  co_await cells.balance();
  co_await cells.for_each(&Cell::work);
  const std::size_t moved = co_await cells.balance();
  require(2 * moved >= static_cast<Index>(orrery::node_count()));
  co_return cells;
}

inline Task<> balance() {
  const auto cells = co_await balanced_cells();
  co_await require_mean(cells, 1);
}

inline Task<> balance_and_destroy() {
  const auto cells = co_await balanced_cells();
  co_await cells.destroy();
}

inline Task<> balance_domain() {
  const orrery::Extent tiles(16, orrery::node_count() / 4);
  const auto domain =
      co_await orrery::spawn_domain<Cell>(orrery::Tiling::of_space({1, 1}, tiles, true));
  co_await domain.run(&Cell::count_neighbours);
  const std::size_t moved = co_await domain.balance();
  require(moved >= static_cast<Index>(orrery::node_count()));
  co_await domain.run(&Cell::count_neighbours);
  co_await require_mean(domain.tiles(), 8);
}

inline Task<> hop_about(Task<orrery::Array<Cell>> spawning) {
  const auto cells = co_await spawning;
  orrery::Timeline timeline(cells, {.lookahead = 1});
  timeline.schedule_all(0, Hop{});
  co_await timeline.run_until(windows - 0.5);
  co_await require_mean(cells, 1 + windows);
}

inline Task<> simulate() { return hop_about(spawn_cells()); }
inline Task<> balance_and_simulate() { return hop_about(balanced_cells()); }

inline Task<> breed() {
  const auto cells = co_await spawn_cells();
  orrery::Timeline timeline(cells, {.lookahead = 1});
  timeline.schedule_all(0, Breed{});
  co_await timeline.run_until(windows - 0.5);
  require(cells.size() == windows * cells_a_node * orrery::node_count());
  co_await require_mean(cells, 1);
}

struct Job {
  const char* name;
  Task<> (*root)();
};

constexpr std::array<Job, 14> all{{{"start-up", start},
                                   {"quiescence", fall_silent},
                                   {"reduce", reduce},
                                   {"collectives", agree},
                                   {"split", split},
                                   {"split in disorder", split_in_disorder},
                                   {"sparse exchange", exchange_sparsely},
                                   {"checkpoint", save_and_restore},
                                   {"balancing", balance},
                                   {"destroy after balancing", balance_and_destroy},
                                   {"domain, balanced", balance_domain},
                                   {"timeline", simulate},
                                   {"timeline after balancing", balance_and_simulate},
                                   {"births", breed}}};

/// Of a whole job, over the node count.
struct Cost {
  double messages = 0;
  double bytes = 0;
  double heap_bytes = 0;  ///< That are still in use at its end.
};

inline Cost cost_a_node(const Job& job, int nodes) {
  const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const double before = heap();
  orrery::Runtime runtime({.nodes = nodes, .transport = orrery::Transport::emulated_switch});
  runtime.run(job.root);
  const orrery::net::SwitchReport traffic = *runtime.switch_report();
  return {static_cast<double>(traffic.messages) / nodes, static_cast<double>(traffic.bytes) / nodes,
          (heap() - before) / nodes};
}

}  // namespace jobs
