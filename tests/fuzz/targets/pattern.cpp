#include <orrery/io/input_error.hpp>
#include "cli/life/pattern_file.hpp"
#include "fuzz/targets.hpp"

bool fuzz::pattern(std::string_view input) {
  life::PatternFile file;
  try {
    file = life::read_pattern("pattern", input);
  } catch (const orrery::io::InputError& error) {
    return refused(error, "pattern");
  } catch (const std::bad_alloc&) {
    return true;  // Two cells can be far apart.
  }
  if (file.pattern.box().cells() > 100'000) return true;
  life::write_rle(scratch() / "again.rle", file.pattern, file.world);
  life::PatternFile again = life::read_pattern("again", test::read_file(scratch() / "again.rle"));
  again.pattern.move(again.to_position);
  expect(again.pattern.hash() == file.pattern.hash() && text_of(again.world) == text_of(file.world),
         "a pattern that is written is read as it was");
  return true;
}
