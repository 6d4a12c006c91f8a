#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace cli {

struct Value;

/// A command's result: named values in order, printed as one JSON object or as text for people.
class Summary {
 public:
  struct Field;

  // These are defined below, where a `Field` is complete.
  Summary();
  Summary(const Summary& other);
  Summary(Summary&& other) noexcept;
  Summary& operator=(const Summary& other);
  Summary& operator=(Summary&& other) noexcept;
  ~Summary();

  /// `name` is in snake case, as JSON shows it; text shows it with spaces.
  Summary& add(std::string name, Value value);
  /// Replaces the text form, for a result that does not read well as a list of fields.
  void set_text(std::string text) { text_ = std::move(text); }

  const std::vector<Field>& fields() const { return fields_; }
  std::string json() const;
  /// A field a line; a list of summaries becomes a table.
  std::string text() const;

 private:
  std::vector<Field> fields_;
  std::optional<std::string> text_;
};

/// Anything that JSON can hold.
struct Value {
  using List = std::vector<Value>;

  Value() = default;
  Value(bool truth) : content(truth) {}
  template <std::signed_integral T>
  Value(T number) : content(std::int64_t{number}) {}
  template <std::unsigned_integral T>
  Value(T number) : content(std::uint64_t{number}) {}
  Value(double number) : content(number) {}
  Value(std::string text) : content(std::move(text)) {}
  Value(const char* text) : content(std::string(text)) {}
  Value(Summary object) : content(std::move(object)) {}
  template <class T>
  Value(const std::vector<T>& items) : content(List(items.begin(), items.end())) {}

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, List,
               Summary>
      content;
};

struct Summary::Field {
  std::string name;
  Value value;
};

inline Summary::Summary() = default;
inline Summary::Summary(const Summary& other) = default;
inline Summary::Summary(Summary&& other) noexcept = default;
inline Summary& Summary::operator=(const Summary& other) = default;
inline Summary& Summary::operator=(Summary&& other) noexcept = default;
inline Summary::~Summary() = default;

}  // namespace cli
