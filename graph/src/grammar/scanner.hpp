#pragma once

#include <orrery/graph/grammar_definition.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace orrery::graph {

/// Takes the tokens of a grammar's text. A token takes the blanks and comments after it, so an
/// error points at the next token.
class Scanner {
 public:
  Scanner(std::string_view text, std::string origin);

  const SourcePlace& place() const { return place_; }
  bool at_end() const { return rest_.empty(); }
  bool at_one_of(std::string_view signs) const;

  /// Each of these takes nothing unless it comes next.
  bool take_sign(std::string_view sign);
  bool take_keyword(std::string_view keyword);
  std::optional<std::string> take_name();
  std::optional<std::int64_t> take_integer();

  /// Throws a `GrammarError` at the next token.
  [[noreturn]] void refuse(std::string_view complaint) const;

 private:
  std::string_view next_word() const;
  void advance(std::size_t bytes);
  void take(std::size_t bytes);

  std::string_view rest_;
  SourcePlace place_;
};

}  // namespace orrery::graph
