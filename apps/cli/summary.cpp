#include "cli/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace cli {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const auto& scalar) const { return scalar; }
  Json operator()(const Value::List& list) const {
    Json array = Json::array();
    for (const Value& item : list) array.push_back(std::visit(*this, item.content));
    return array;
  }
  Json operator()(const Summary& summary) const {
    Json object = Json::object();
    for (const auto& [name, value] : summary.fields()) {
      object[name] = std::visit(*this, value.content);
    }
    return object;
  }
};

std::string label(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

/// A value on one line.
struct ToText {
  std::string operator()(std::monostate) const { return "-"; }
  std::string operator()(bool truth) const { return truth ? "yes" : "no"; }
  std::string operator()(double number) const { return fmt::format("{:.9g}", number); }
  std::string operator()(const auto& scalar) const { return fmt::format("{}", scalar); }
  std::string operator()(const Value::List& list) const {
    std::string text;
    for (const Value& item : list) {
      text += fmt::format("{}{}", text.empty() ? "" : " ", std::visit(*this, item.content));
    }
    return text;
  }
  std::string operator()(const Summary& summary) const {
    std::string text;
    for (const auto& [name, value] : summary.fields()) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", label(name),
                          std::visit(*this, value.content));
    }
    return text;
  }
};

/// Whether `value` is a list of `T`, and so takes a line an item.
template <class T>
bool is_list_of(const Value& value) {
  const auto* list = std::get_if<Value::List>(&value.content);
  return list != nullptr && !list->empty() && std::ranges::all_of(*list, [](const Value& item) {
           return std::holds_alternative<T>(item.content);
         });
}

std::string table(const Value::List& rows) {
  std::vector<std::vector<std::string>> columns;  // Each starts with its heading.
  for (std::size_t line = 1; const Value& row : rows) {
    for (const auto& [name, value] : std::get<Summary>(row.content).fields()) {
      auto column = std::ranges::find(columns, label(name), [](auto& cells) { return cells[0]; });
      if (column == columns.end()) {
        column = columns.emplace(column, rows.size() + 1);
        column->front() = label(name);
      }
      (*column)[line] = std::visit(ToText(), value.content);
    }
    ++line;
  }
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& cells : columns) {
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += fmt::format("  {:{}}", cells[line], &cells == &columns.back() ? 0 : width);
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

Summary& Summary::add(std::string name, Value value) {
  fields_.push_back({std::move(name), std::move(value)});
  return *this;
}

std::string Summary::json() const {
  return ToJson()(*this).dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string Summary::text() const {
  if (text_) return *text_;
  std::size_t width = 0;
  for (const Field& field : fields_) width = std::max(width, field.name.size());

  std::string text;
  for (const auto& [name, value] : fields_) {
    if (is_list_of<Summary>(value)) {
      text += label(name) + '\n' + table(std::get<Value::List>(value.content));
    } else if (is_list_of<std::string>(value)) {
      text += label(name) + '\n';
      for (const Value& item : std::get<Value::List>(value.content)) {
        text += fmt::format("  {}\n", std::get<std::string>(item.content));
      }
    } else {
      text += fmt::format("{:{}}  {}\n", label(name), width, std::visit(ToText(), value.content));
    }
  }
  return text;
}

}  // namespace cli
