#include "table_sample.hpp"

#include <map>
#include <utility>

namespace orrery::io {
namespace {

constexpr std::size_t sampled_rows = 500;

bool is_number(std::string_view field) { return parse_number(field).has_value(); }

Sample cut_at(char separator, std::string_view text, std::size_t least_numbers) {
  Sample sample{.separator = separator, .least_numbers = least_numbers};
  std::map<std::size_t, std::size_t> votes_by_width;
  RowSplitter splitter(text, separator);
  for (std::size_t seen = 0; seen < sampled_rows && splitter.next();) {
    const Fields& fields = splitter.fields();
    const std::size_t numbers = std::ranges::count_if(fields, is_number);
    sample.rows.push_back({splitter.line(), splitter.text(), fields, numbers});
    if (!fields.empty()) ++seen;
    if (!sample.has_enough(sample.rows.back())) continue;
    // A cut that leaves only numbers is hardly chance. Names often hold spaces.
    const bool is_clean = numbers == filled(fields) && numbers > 1;
    const std::size_t weight = is_clean ? 6 : separator == ' ' || fields.size() == 1 ? 2 : 3;
    if (const std::size_t votes = votes_by_width[fields.size()] += weight; votes > sample.votes) {
      sample.width = fields.size();
      sample.votes = votes;
    }
  }
  return sample;
}

}  // namespace

WordCount::WordCount(std::string_view line) {
  constexpr std::string_view gaps = " \t,;\"\u00a0";
  for (std::size_t start = 0; (start = line.find_first_not_of(gaps)) != std::string_view::npos;) {
    const std::string_view word = line.substr(start, line.find_first_of(gaps, start) - start);
    line.remove_prefix(start + word.size());
    ++words;
    if (is_number(word)) ++numbers;
  }
}

Sample Sample::of(std::string_view text, std::size_t least_numbers) {
  Sample best;
  for (const char separator : separators) {
    Sample sample = cut_at(separator, text, least_numbers);
    if (separator == ' ' || (sample.votes > 0 && sample.votes >= best.votes)) {
      best = std::move(sample);
    }
  }
  return best;
}

Column::Content Sample::content_of(std::size_t column) const {
  std::size_t texts = 0;
  std::size_t numbers = 0;
  bool only_digits = true;
  for (const Row& row : rows) {
    if (!fits(row) || row.fields[column].empty()) continue;
    const std::string_view field = row.fields[column];
    if (is_number(field)) {
      ++numbers;
      only_digits = only_digits && field.find_first_not_of("0123456789") == std::string_view::npos;
    } else {
      ++texts;
    }
  }
  if (texts > numbers) return Column::Content::text;
  if (numbers == 0) return Column::Content::nothing;
  return only_digits ? Column::Content::ids : Column::Content::numbers;
}

}  // namespace orrery::io
