#include "cli/nbody/resume.hpp"

#include <fmt/format.h>

#include <orrery/checkpoint.hpp>
#include <orrery/io/state_hash.hpp>

namespace nbody {
namespace {

using orrery::Task;
using orrery::gravity::Model;
using orrery::gravity::Simulation;
using orrery::io::InputError;

Task<bool> fits(const orrery::Checkpoint& probe, std::filesystem::path directory) {
  try {
    co_await probe.restore(directory);
  } catch (const orrery::CheckpointError&) {
    co_return false;
  }
  co_return true;
}

/// A checkpoint of format 1 may follow a last step that was cut short. With adaptive steps, the
/// only sign of that is the `--until` which it saved too.
Task<bool> was_saved_after_landing(std::filesystem::path directory, double time) {
  orrery::Checkpoint probe("orrery nbody");
  probe.require("--until", fmt::format("{}", time));
  co_return co_await fits(probe, directory);
}

void require_same_methods(const Model& model, orrery::Checkpoint& checkpoint) {
  checkpoint.require("--integrator", std::string(name_of(model.integrator)));
  if (model.method == Method::tree) {
    checkpoint.require("--method", "tree");
    checkpoint.require("--force-error", fmt::format("{}", model.force_error));
  } else {
    checkpoint.require_if_saved("--method", "direct");
  }
}

}  // namespace

Task<> follow_checkpoint(Job& job, std::filesystem::path directory) {
  if (!job.plain_model) co_return;
  orrery::Checkpoint probe("orrery nbody");
  require_same_methods(*job.plain_model, probe);
  const bool was_plain = co_await fits(probe, directory);
  if (was_plain) job.model = *job.plain_model;
}

void require_same(const Job& job, orrery::Checkpoint& checkpoint) {
  const Model& model = job.model;
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(job.bodies)));
  checkpoint.require("the number of bodies", std::to_string(job.bodies.size()));
  checkpoint.require("the first bodies' hash", hash.text());
  require_same_methods(model, checkpoint);
  checkpoint.require("--precision", model.precision == Precision::f64 ? "f64" : "f32");
  checkpoint.require("--blocks", std::to_string(model.blocks));
  checkpoint.require("--schedule", model.tour == orrery::graph::Tour::ring ? "ring" : "cube");
  for (const auto& [name, number] : {std::pair("--G", model.gravity),
                                     {"--softening", model.softening},
                                     {"--dt", model.dt},
                                     {"--accuracy", model.accuracy}}) {
    checkpoint.require(name, fmt::format("{}", number));
  }
}

Task<> check_resumed(Simulation simulation, Model model, std::filesystem::path directory) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("--resume {}: {}", directory.string(), cause));
  };
  try {
    simulation.check_restored();
  } catch (const orrery::CheckpointError& error) {
    throw refusal(error.what());
  }
  if (model.dt != 0 || simulation.has_reached(1)) co_return;
  const double time = simulation.clock().time;
  const bool has_landed = co_await was_saved_after_landing(directory, time);
  if (!has_landed) co_return;
  throw refusal(
      fmt::format("the checkpoint is at time {}, after a step that was cut short to end "
                  "there, so it cannot be carried on",
                  time));
}

}  // namespace nbody
