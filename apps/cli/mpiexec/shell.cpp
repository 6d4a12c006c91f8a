#include "cli/mpiexec/shell.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string_view>

namespace mpiexec {
namespace {

bool is_harmless(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("/._-,:").find(static_cast<char>(letter)) != std::string_view::npos;
}

std::string quoted(const std::string& word) {
  if (!word.empty() && std::ranges::all_of(word, is_harmless)) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + '\'';
}

}  // namespace

std::string for_shell(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line.append(line.empty() ? "" : " ").append(quoted(word));
  return line;
}

std::string output_of(const std::vector<std::string>& command) {
  const std::string line = for_shell(command) + " </dev/null 2>/dev/null";
  std::string output;
  // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
  if (std::FILE* const pipe = popen(line.c_str(), "r")) {
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    pclose(pipe);
  }
  return output;
}

}  // namespace mpiexec
