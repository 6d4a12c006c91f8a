#include "cli/life/command.hpp"

#include <fmt/format.h>

#include "cli/lattice_job.hpp"
#include "cli/life/drawing.hpp"
#include "cli/life/pattern_file.hpp"
#include "cli/life/universe.hpp"

namespace life {
namespace {

using orrery::Box;
using orrery::Task;

struct Settings {
  std::string file;
  std::optional<orrery::Extent> size;
  std::optional<bool> periodic;
  std::optional<World> rule;
  bool centre = false;
  std::optional<std::filesystem::path> out;
  cli::LatticeSettings lattice;
  orrery::RunOptions checkpoints;
};

bool fits(const Box& cells, const World& world) {
  return cells.empty() || (cells & world.board()) == cells;
}

/// Moves the pattern to its place on the board.
void place(PatternFile& file, const std::string& name) {
  const bool fits_centred = fits(file.pattern.box(), file.world);
  file.pattern.move(std::exchange(file.to_position, {}));
  const Box cells = file.pattern.box();
  if (fits(cells, file.world)) return;
  const Box board = file.world.board();
  throw orrery::io::InputError(fmt::format(
      "{}: the pattern, from ({}, {}) to ({}, {}), sticks out of the board of {}, from ({}, {}) to "
      "({}, {}); give a larger --size{}",
      name, cells.begin.x, cells.begin.y, cells.end.x - 1, cells.end.y - 1, file.world.size->text(),
      board.begin.x, board.begin.y, board.end.x - 1, board.end.y - 1,
      fits_centred ? ", or --centre to move it to the middle" : ""));
}

/// The file's pattern and world, with what the options change. The plane is alike everywhere, so
/// there the pattern runs at the origin, and `to_position` is left for the result.
PatternFile load(const Settings& settings) {
  PatternFile file = read_pattern(settings.file);
  World& world = file.world;
  const std::optional<orrery::Extent> own_board = world.size;
  if (settings.rule && settings.rule->size) world = *settings.rule;
  if (settings.rule) world.rule = settings.rule->rule;
  if (settings.size) world.size = settings.size;
  world.periodic = settings.periodic.value_or(world.periodic);
  // On the board that it was saved from, a pattern's place is part of its state.
  const bool is_at_home = own_board && own_board->text() == world.size->text() &&
                          fits(file.pattern.box().moved(file.to_position), world);
  if (settings.centre && is_at_home) {
    cli::warn(
        fmt::format("{} is of this very board, so --centre leaves it in place", settings.file));
  } else if (settings.centre) {
    file.to_position = {};
  }

  if (world.size) place(file, settings.file);
  if (!world.size && world.periodic) {
    throw orrery::io::InputError(fmt::format(
        "--boundary periodic needs a board, and the rule in {} gives none; give a --size",
        settings.file));
  }
  if (!world.size && (world.rule.birth & 1U) != 0) {
    throw orrery::io::InputError(fmt::format("{}: the rule {} would fill the plane; give a --size",
                                             settings.file, text_of(world.rule)));
  }
  return file;
}

Task<> add_frame(const Universe& universe, Drawing& drawing) {
  Pattern frame = co_await universe.pattern();
  drawing.add(std::move(frame));
}

orrery::Extent extent_of(const Box& box) { return {box.size().x, box.size().y}; }

Task<cli::Summary> simulate(const Settings& settings, const PatternFile& file,
                            orrery::RunLoop& loop) {
  Universe universe(file.world, settings.lattice.options);
  if (co_await loop.will_resume()) {
    loop.checkpoint_with([&](orrery::Checkpoint& checkpoint) { universe.add_board(checkpoint); });
    co_await loop.resume();
    co_await universe.make_lattice();
  } else {
    co_await universe.start(file.pattern);
  }
  std::optional<Drawing> drawing;
  if (settings.lattice.picture) drawing.emplace(*settings.lattice.picture, file.world);
  const orrery::Extent first = extent_of(universe.board());
  const cli::Stepper stepper{
      .nanoseconds = (0.02 * static_cast<double>(first.cells())) +
                     cli::cost_of_tiles(first, settings.lattice.options) + 1e5,
      .advance = [&](std::uint64_t steps) { return universe.advance(steps); },
      .draw = [&] { return add_frame(universe, *drawing); }};
  loop.checkpoint_with([&](orrery::Checkpoint& checkpoint) {
    universe.add_board(checkpoint);
    universe.add_cells(checkpoint);
  });
  const double seconds = co_await stepper.run(loop, settings.lattice);

  Pattern last = co_await universe.pattern();
  last.move(file.to_position);
  if (settings.out) write_rle(*settings.out, last, file.world);
  if (drawing) drawing->commit();
  const char* const boundary = file.world.periodic ? "periodic" : "dead";
  co_return cli::Summary()
      .add("rule", text_of(file.world.rule))
      .add("size", extent_of(universe.board()).text())
      .add("boundary", file.world.size ? boundary : "never reached")
      .add("steps", settings.lattice.steps)
      .add("population", last.population())
      .add("seconds", seconds)
      .add("state_hash", last.hash());
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const PatternFile file = load(settings);
  orrery::RunLoop loop("orrery life", settings.checkpoints);
  loop.checkpoint().require("the rule and board", text_of(file.world));
  loop.checkpoint().require("the first pattern's hash", file.pattern.hash());
  const auto root = [&] { return simulate(settings, file, loop); };
  return cli::run_lattice_job(invocation, loop, root);
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "life",
      .purpose = "Run Conway's Life, or any other B/S rule",
      .examples = {"orrery life acorn.rle --steps 5206 --out ashes.rle",
                   "orrery life gun.cells --steps 300 --size 80x60 --picture gun.gif"}};
  Settings& settings = command.runs(run);
  command.option("FILE", settings.file, cli::text(), "RLE, plaintext, Life 1.05 or Life 1.06")
      .required = true;
  cli::add_lattice_options(command, settings.lattice);
  command.option("--size WxH", settings.size, cli::extent(2),
                 "The board (default: the file's, or one that grows with the pattern)");
  command.choice<bool>("--boundary", settings.periodic, {{"dead", false}, {"periodic", true}},
                       "What lies beyond the board (default: the file's, or dead)");
  command.flag("--centre", settings.centre,
               "Put the pattern in the middle, unless its file is of this very board");
  command.option("--rule RULE", settings.rule, cli::Reader<World>(parse_world),
                 "Instead of the file's, such as B36/S23");
  command
      .option("--out FILE", settings.out, cli::output_file({".rle"}), "Write the last generation")
      .may_replace_input = true;
  cli::add_checkpoint_options(command, settings.checkpoints);
  return command;
}

}  // namespace life
