#include "cli/mpiexec/shell.hpp"

#include <cstdio>

#include <orrery/io/words.hpp>

namespace mpiexec {

std::string for_shell(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words)
    line.append(line.empty() ? "" : " ").append(orrery::io::shell_word(word));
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
