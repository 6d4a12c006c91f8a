#pragma once

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <string>
#include <string_view>

namespace cli {

/// Lays out `--help`. CLI11's own layout changes with its version, and runs the examples together.
class HelpLayout final : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode /*mode*/) const override {
    std::string usage = fmt::format("Usage: {} [OPTIONS]", name);
    std::string positionals;
    for (const CLI::Option* option : app->get_options()) {
      if (!option->get_positional()) continue;
      usage += fmt::format(" {}", make_option_usage(option));
      positionals += entry_of(option);
    }
    std::string sections = section("Positionals", positionals);
    for (const std::string& group : app->get_groups()) {
      std::string entries;
      for (const CLI::Option* option : app->get_options()) {
        if (option->nonpositional() && option->get_group() == group) entries += entry_of(option);
      }
      sections += section(group == "OPTIONS" ? "Options" : group, entries);
    }
    std::string commands;
    for (const CLI::App* command : app->get_subcommands({})) {
      commands += entry(command->get_name(), command->get_description());
    }
    return fmt::format("{}\n{}{}\n{}{}\n{}\n", app->get_description(), usage,
                       commands.empty() ? "" : " [COMMAND]", sections,
                       section("Commands", commands), app->get_footer());
  }

 private:
  static std::string section(std::string_view heading, const std::string& entries) {
    return heading.empty() || entries.empty() ? "" : fmt::format("\n{}:\n{}", heading, entries);
  }

  static std::string entry(const std::string& name, const std::string& purpose) {
    constexpr std::size_t width = 28;
    const std::string gap = name.size() < width ? std::string(width - name.size(), ' ')
                                                : '\n' + std::string(2 + width, ' ');
    return fmt::format("  {}{}{}\n", name, gap, purpose);
  }

  std::string entry_of(const CLI::Option* option) const {
    return entry(make_option_name(option, option->get_positional()) + make_option_opts(option),
                 option->get_description());
  }
};

}  // namespace cli
