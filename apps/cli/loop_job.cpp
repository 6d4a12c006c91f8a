#include "cli/loop_job.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "cli/job.hpp"

namespace cli {

void add_checkpoint_options(Command& command, orrery::RunOptions& options, std::string_view unit) {
  command.option("--checkpoint DIR", options.checkpoint, text(),
                 "Save the run here at its end, or when a signal such as Ctrl-C stops it");
  command.option("--every N", options.every, integer(1),
                 fmt::format("Save it at every Nth {}, in place of its end", unit));
  command.option("--resume DIR", options.resume, text(),
                 "Carry on from the checkpoint here, on any node count and transport");
}

Summary run_loop(orrery::Runtime& runtime, const orrery::RunLoop& loop,
                 const std::function<orrery::Task<Summary>()>& root) {
  const auto reported = [&](Summary summary) {
    if (loop.options().resume) summary.add("resumed_from", loop.first_step());
    return summary;
  };
  try {
    return reported(runtime.run(root));
  } catch (const orrery::RunStopped& stopped) {
    std::fputs(fmt::format("orrery: {}\n", stopped.what()).c_str(), stderr);
    const std::string directory = loop.options().checkpoint->string();
    throw Stopped{
        reported(Summary().add("stopped_at", stopped.step()).add("checkpoint", directory)),
        stopped.status()};
  } catch (const orrery::Exit& refusal) {
    throw orrery::io::InputError(refusal.what());
  }
}

void warn_of_resumed_film(const orrery::RunLoop& loop, const std::filesystem::path& film) {
  if (loop.first_step() == 0 || loop.step() != loop.first_step()) return;
  warn(fmt::format("{} will start at step {}", film.string(), loop.first_step()));
}

}  // namespace cli
