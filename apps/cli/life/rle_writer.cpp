#include "cli/life/pattern_file.hpp"

#include <fmt/format.h>

#include <bit>

#include <orrery/io/output_file.hpp>

namespace life {
namespace {

class RunWriter {
 public:
  explicit RunWriter(orrery::io::OutputFile& file) : file_(file) {}

  void add(int count, char letter) {
    constexpr std::size_t longest_line = 70;
    if (count == 0) return;
    const std::string run = count > 1 ? std::to_string(count) + letter : std::string(1, letter);
    if (column_ + run.size() > longest_line) {
      file_.write("\n");
      column_ = 0;
    }
    file_.write(run);
    column_ += run.size();
  }

 private:
  orrery::io::OutputFile& file_;
  std::size_t column_ = 0;
};

/// The first cell from x on that is not in this state, or else the end of the row.
int end_of_run(const Pattern& pattern, int x, int y, bool alive) {
  for (; x < pattern.box().end.x; x += 64) {
    const std::uint64_t others = alive ? ~pattern.word_at(x, y) : pattern.word_at(x, y);
    if (others != 0) return x + std::countr_zero(others);
  }
  return pattern.box().end.x;
}

}  // namespace

void write_rle(const std::filesystem::path& path, const Pattern& pattern, const World& world) {
  const orrery::Box box = pattern.box();
  orrery::io::OutputFile file(path);
  file.write(fmt::format("#CXRLE Pos={},{}\nx = {}, y = {}, rule = {}\n", box.begin.x, box.begin.y,
                         box.size().x, box.size().y, text_of(world)));
  RunWriter runs(file);
  int row = box.begin.y;
  for (int y = box.begin.y; y < box.end.y; ++y) {
    for (int x = box.begin.x;;) {
      const int start = end_of_run(pattern, x, y, false);
      if (start == box.end.x) break;
      runs.add(y - std::exchange(row, y), '$');
      runs.add(start - x, 'b');
      x = end_of_run(pattern, start, y, true);
      runs.add(x - start, 'o');
    }
  }
  runs.add(1, '!');
  file.write("\n");
  file.commit();
}

}  // namespace life
