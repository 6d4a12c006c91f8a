#include "cli/graphviz.hpp"

#include <orrery/io/output_file.hpp>

#include <fmt/format.h>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <system_error>

#include "cli/command.hpp"

namespace cli {
namespace {

// Graphviz takes minutes to lay out more.
constexpr std::size_t max_svg_source = 500'000;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::unique_ptr<std::FILE, Close> temporary_file(std::string_view content) {
  std::unique_ptr<std::FILE, Close> file(std::tmpfile());
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  }
  return file;
}

void run_dot(std::FILE* input, std::FILE* output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  char program[] = "dot";
  char format[] = "-Tsvg";
  char* const arguments[] = {program, format, nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program, &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(),
                            "SVG needs Graphviz; install it or ask for a .dot file. Running dot");
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error("Graphviz could not lay out the graph; ask for a .dot file");
  }
}

}  // namespace

void write_graph(const std::filesystem::path& path, std::string_view dot) {
  if (extension_of(path) != ".svg") return orrery::io::write_file(path, dot);
  if (dot.size() > max_svg_source) {
    throw std::runtime_error(fmt::format(
        "{}: the graph is too large to lay out ({} bytes of DOT, and the limit is {}); ask for a "
        ".dot file",
        path.string(), dot.size(), max_svg_source));
  }
  const auto svg = temporary_file("");
  run_dot(temporary_file(dot).get(), svg.get());
  std::fseek(svg.get(), 0, SEEK_SET);
  orrery::io::OutputFile file(path);
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), svg.get())) {
    file.write({block.data(), size});
  }
  file.commit();
}

}  // namespace cli
