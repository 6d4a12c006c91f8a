// A table as a user's own program reads it: with no names to look for, and each column by its kind.

#include <orrery/io/input_error.hpp>
#include <orrery/io/table.hpp>

#include <cmath>

#include "fuzz/targets.hpp"

bool fuzz::columns(std::string_view input) try {
  using Content = orrery::io::Column::Content;
  const FlaggedFile file(input);
  orrery::io::Table rows(file.write("stations"), {.least_numbers = file.flag("names") ? 0U : 1U,
                                                  .has_header = file.has_header()});
  for (std::size_t line = 0; rows.next(); line = rows.line()) {
    expect(rows.line() > line, "rows come in order");
    for (std::size_t i = 0; i < rows.columns().size(); ++i) {
      expect(rows.text(i).size() <= rows.field(i).size(), "a field's text is within it");
      const Content content = rows.columns()[i].content;
      if (content == Content::numbers) expect(std::isfinite(rows.number(i)), "a number is finite");
      if (content == Content::ids) rows.id(i);
    }
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "stations");
}
