#include <orrery/checkpoint.hpp>

#include <fmt/format.h>

#include "checkpoint/directory.hpp"
#include "checkpoint/lock.hpp"
#include "checkpoint/shards.hpp"

namespace orrery {
namespace detail::checkpoint {
namespace {

namespace fs = std::filesystem;

class VariablePart final : public Part {
 public:
  VariablePart(void* variable, const Codec& codec) : variable_(variable), codec_(codec) {}

  std::string_view kind() const override { return "variable"; }

  Task<> describe(Encoder& encoder) override {
    codec_.save.get()(variable_, encoder);
    return {};
  }

  Task<> restore(Decoder description) override {
    codec_.restore.get()(variable_, description);
    return {};
  }

 private:
  void* variable_;
  Codec codec_;
};

class SettingPart final : public Part {
 public:
  SettingPart(std::string value, bool optional) : value_(std::move(value)), optional_(optional) {}

  std::string_view kind() const override { return "setting"; }
  bool is_optional() const override { return optional_; }

  Task<> describe(Encoder& encoder) override {
    encoder(value_);
    return {};
  }

  void check(Decoder description) const override {
    const std::string_view saved = description.get_bytes();
    if (saved == value_) return;
    throw std::runtime_error(fmt::format("it was {} when saved, and is {} now", saved, value_));
  }

 private:
  std::string value_;
  bool optional_;
};

/// An array grows to its saved size before its records are read. Each element has one, of 3 bytes
/// or more.
void check_array_size(const Manifest& manifest, std::uint32_t section) {
  Decoder description(manifest.sections[section].description.bytes);
  description.begin_record();
  const auto size = description.read<Index>();
  std::uint64_t bytes = 0;
  for (const ShardIndex& shard : manifest.shards) {
    for (const Chunk& chunk : shard.chunks) bytes += chunk.section == section ? chunk.size : 0;
  }
  if (size <= bytes / 3) return;
  throw std::runtime_error(fmt::format("{} bytes cannot hold its {} elements", bytes, size));
}

/// One `save` or `restore`. It knows which part it is at, so that an error can name it.
class Operation {
 public:
  Operation(std::string program, std::vector<NamedPart> parts, fs::path directory)
      : program_(std::move(program)), parts_(std::move(parts)), directory_(std::move(directory)) {}

  static Task<> perform(std::unique_ptr<Operation> self, Task<> (Operation::*work)(),
                        const char* verb) {
    co_await quiescence();
    try {
      co_await std::invoke(work, *self);
    } catch (const std::exception& error) {
      throw CheckpointError(
          fmt::format("cannot {} the checkpoint in {}: {}{}", verb, self->directory_.string(),
                      self->current_ != nullptr ? self->current_->name + ": " : "", error.what()));
    }
  }

  Task<> save() {
    Plan plan;
    Manifest manifest{.program = program_};
    for (std::uint32_t i = 0; i < parts_.size(); ++i) {
      co_await at(i).enlist(plan, i, parts_[i].name);
    }
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      Encoder encoder(plan.known);
      co_await at(i).describe(encoder);
      manifest.sections.push_back(
          {parts_[i].name, std::string(at(i).kind()), {std::move(encoder.bytes())}});
    }
    current_ = nullptr;

    co_await lock_for_job(fs::absolute(directory_));
    Draft draft(fs::absolute(directory_));
    manifest.shards = co_await write_shards(draft.folder(), plan);
    write_manifest(draft.folder(), manifest);
    draft.commit();
  }

  Task<> restore() {
    const std::optional<fs::path> folder = newest_folder(fs::absolute(directory_));
    if (!folder) {
      throw std::runtime_error(is_checkpoint_folder(directory_)
                                   ? "name the directory that holds this folder"
                                   : "there is none");
    }
    const Manifest manifest = read_manifest(*folder);
    const std::vector<std::uint32_t> sections = match(manifest);
    co_await verify_shards(*folder, manifest.shards, sections);

    Plan plan;
    const auto description = [&](std::size_t i) {
      return Decoder(manifest.sections[sections[i]].description.bytes, plan.known);
    };
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      co_await at(i).make_room(description(i));
      co_await at(i).enlist(plan, sections[i], parts_[i].name);
    }
    for (std::size_t i = 0; i < parts_.size(); ++i) co_await at(i).restore(description(i));
    current_ = nullptr;
    co_await quiescence();  // New elements may have sent messages from their constructors.
    co_await restore_shards(*folder, manifest.shards, plan);
    co_await quiescence();  // Elements that had ended have been told to.
  }

 private:
  Part& at(std::size_t i) {
    current_ = &parts_[i];
    return *current_->part;
  }

  /// Gives the section of each part. Throws unless all fit.
  std::vector<std::uint32_t> match(const Manifest& manifest) {
    if (manifest.program != program_) {
      throw std::runtime_error(
          fmt::format("it was saved by {}, not by {}", manifest.program, program_));
    }
    std::erase_if(parts_, [&](const NamedPart& named) {
      return named.part->is_optional() &&
             std::ranges::count(manifest.sections, named.name, &Section::name) == 0;
    });
    std::vector<std::uint32_t> sections;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = at(i);
      const auto section = std::ranges::find(manifest.sections, parts_[i].name, &Section::name);
      if (section == manifest.sections.end()) throw std::runtime_error("no such part was saved");
      if (section->kind != part.kind()) {
        throw std::runtime_error(
            fmt::format("its kind was {} when saved, and is {} now", section->kind, part.kind()));
      }
      part.check(Decoder(section->description.bytes));
      sections.push_back(static_cast<std::uint32_t>(section - manifest.sections.begin()));
      if (dynamic_cast<const ArrayPart*>(&part) != nullptr) {
        check_array_size(manifest, sections.back());
      }
    }
    current_ = nullptr;
    return sections;
  }

  std::string program_;
  std::vector<NamedPart> parts_;
  fs::path directory_;
  const NamedPart* current_ = nullptr;
};

}  // namespace

std::shared_ptr<Part> variable_part(void* variable, const Codec& codec) {
  return std::make_shared<VariablePart>(variable, codec);
}

}  // namespace detail::checkpoint

using detail::checkpoint::Operation;

void Checkpoint::require(std::string name, std::string value) {
  add_part(std::move(name),
           std::make_shared<detail::checkpoint::SettingPart>(std::move(value), false));
}

void Checkpoint::require_if_saved(std::string name, std::string value) {
  add_part(std::move(name),
           std::make_shared<detail::checkpoint::SettingPart>(std::move(value), true));
}

void Checkpoint::add_part(std::string name, std::shared_ptr<detail::checkpoint::Part> part) {
  if (std::ranges::count(parts_, name, &detail::checkpoint::NamedPart::name) != 0) {
    throw std::invalid_argument(fmt::format("the checkpoint has a part named {} already", name));
  }
  parts_.push_back({std::move(name), std::move(part)});
}

Task<> Checkpoint::save(const std::filesystem::path& directory) const {
  return Operation::perform(std::make_unique<Operation>(program_, parts_, directory),
                            &Operation::save, "save");
}

Task<> Checkpoint::restore(const std::filesystem::path& directory) const {
  return Operation::perform(std::make_unique<Operation>(program_, parts_, directory),
                            &Operation::restore, "restore");
}

bool has_checkpoint(const std::filesystem::path& directory) {
  try {
    return detail::checkpoint::newest_folder(directory).has_value();
  } catch (const std::system_error& error) {
    throw CheckpointError(error.what());
  }
}

}  // namespace orrery
