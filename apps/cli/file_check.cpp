#include "cli/file_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include <orrery/io/input_error.hpp>
#include <orrery/io/output_file.hpp>

namespace cli {
namespace {

namespace fs = std::filesystem;
using orrery::io::InputError;
using orrery::io::same_file;
using orrery::io::target_of;

std::string describe(const NamedFile& file) { return file.option.name + ' ' + file.path.string(); }

/// None if it cannot be read. Whoever opens a file there reports that.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code unreadable;
  return {fs::directory_iterator(folder, unreadable), fs::directory_iterator()};
}

/// The files of `output` that can come to harm. Of a series, those are the ones that exist, which
/// may be links, and the ones that another option names.
std::vector<fs::path> files_of(const NamedFile& output, const std::vector<NamedFile>& all) {
  if (!output.option.writes) return {output.path};
  std::vector<fs::path> files = entries_of(fs::absolute(output.path).parent_path());
  std::erase_if(files, [&](const fs::path& file) {
    return !file.filename().string().starts_with(output.path.stem().string());
  });
  for (const NamedFile& other : all) files.push_back(target_of(other.path));
  std::erase_if(files, std::not_fn(output.option.writes));
  return files;
}

bool belongs_to_checkpoint(const fs::path& entry) {
  const std::string name = entry.filename();
  return name.starts_with("orrery-checkpoint") || name.starts_with(".orrery-");
}

/// Other files may be kept beside the checkpoints.
bool harms_checkpoints(const fs::path& file, const fs::path& directory) {
  const fs::path below = target_of(file).lexically_relative(target_of(directory));
  if (below == "." || (!below.empty() && belongs_to_checkpoint(*below.begin()))) return true;
  return std::ranges::any_of(entries_of(directory), [&](const fs::path& entry) {
    return belongs_to_checkpoint(entry) &&
           std::ranges::any_of(entries_of(entry),
                               [&](const fs::path& part) { return same_file(file, part); });
  });
}

void check_checkpoints(const NamedFile& output, const fs::path& file, const NamedFile& directory) {
  if (!harms_checkpoints(file, directory.path)) return;
  throw InputError(fmt::format("{} would overwrite a checkpoint of {}; choose another name",
                               describe(output), describe(directory)));
}

void check_pair(const NamedFile& output, const fs::path& file, const NamedFile& other) {
  if (output.option.may_replace_input && other.option.is_positional()) return;
  if (other.option.writes || !same_file(file, other.path)) return;
  if (output.option.writes) {
    throw InputError(fmt::format("{} would overwrite {}; choose another name", describe(output),
                                 other.path.string()));
  }
  throw InputError(fmt::format(
      "{} is named twice, by {} and by {}, and would be overwritten; choose another name",
      file.string(), describe(other), describe(output)));
}

}  // namespace

void check_files(const std::vector<NamedFile>& files) {
  for (const NamedFile& output : files) {
    if (output.option.file_use != FileUse::output) continue;
    const std::vector<fs::path> written = files_of(output, files);
    for (const NamedFile& other : files) {
      if (other.option.file_use == FileUse::checkpoints) {
        check_checkpoints(output, output.path, other);
        for (const fs::path& file : written) check_checkpoints(output, file, other);
      } else if (&other != &output) {
        for (const fs::path& file : written) check_pair(output, file, other);
      }
    }
  }
}

}  // namespace cli
