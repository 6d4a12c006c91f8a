#include <zlib.h>

#include "fuzz/targets.hpp"

namespace fuzz {

FlaggedFile::FlaggedFile(std::string_view input) : content_(input) {
  const std::size_t end = input.find('\n');
  if (!input.starts_with("--") || end == std::string_view::npos) return;
  flags_ = std::string(input.substr(0, end)) + ' ';
  content_.remove_prefix(end + 1);
}

std::optional<std::string> FlaggedFile::flag(std::string_view name) const {
  std::size_t start = flags_.find("--" + std::string(name));
  if (start == std::string::npos) return std::nullopt;
  start += name.size() + 2;
  if (flags_[start] == '=') ++start;
  return flags_.substr(start, flags_.find(' ', start) - start);
}

std::optional<bool> FlaggedFile::has_header() const {
  const std::optional<std::string> answer = flag("header");
  return answer ? std::optional(*answer != "no") : std::nullopt;
}

std::filesystem::path FlaggedFile::write(const std::string& name) const {
  if (!flag("gzip")) return scratch().write(name, content_);
  std::filesystem::path path = scratch() / name;
  gzFile file = gzopen(path.c_str(), "wb1");
  gzfwrite(content_.data(), 1, content_.size(), file);
  expect(gzclose(file) == Z_OK, "the scratch folder can be written");
  return path;
}

}  // namespace fuzz
