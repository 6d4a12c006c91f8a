#pragma once

// What the commands that run an `orrery::RunLoop` have in common.

#include <filesystem>
#include <functional>
#include <string_view>

#include <orrery/run_loop.hpp>
#include <orrery/runtime.hpp>

#include "cli/command.hpp"

namespace cli {

/// Declares `--checkpoint`, `--every` and `--resume`. `unit` is what the command calls a step.
void add_checkpoint_options(Command& command, orrery::RunOptions& options,
                            std::string_view unit = "step");

/// Runs a root task that runs `loop`, and adds `resumed_from` to its summary. Throws `Stopped`.
Summary run_loop(orrery::Runtime& runtime, const orrery::RunLoop& loop,
                 const std::function<orrery::Task<Summary>()>& root);

/// The frames of a GIF are not saved.
void warn_of_resumed_film(const orrery::RunLoop& loop, const std::filesystem::path& film);

}  // namespace cli
