#pragma once

#include <orrery/task.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

/// Aborts, since an exception could be caught by the very code that is being tried.
inline void expect(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: this no longer holds\n", file, line);
  std::abort();
}

inline bool is_near(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-9 * std::abs(wanted);
}

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

template <class Error, class Function>
bool throws(const Function& function) {
  try {
    static_cast<void>(function());
  } catch (const Error&) {
    return true;
  }
  return false;
}

template <class Error, class R>
orrery::Task<bool> ends_in(orrery::Task<R> task) {
  try {
    co_await task;
  } catch (const Error&) {
    co_return true;
  }
  co_return false;
}

inline std::string content_of(const std::filesystem::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return content.str();
}

/// An empty folder, whatever an earlier run has left.
inline std::filesystem::path fresh_folder() {
  std::filesystem::remove_all("compatibility-files");
  std::filesystem::create_directory("compatibility-files");
  return "compatibility-files";
}
