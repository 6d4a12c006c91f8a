#pragma once

#include <png.h>

#include <concepts>
#include <csetjmp>
#include <exception>
#include <functional>
#include <string_view>
#include <utility>

namespace orrery::io {

/// Carries failures past libpng, whose C frames no exception may cross: they leave it by its
/// `longjmp`, and are thrown from there. It has to be the error pointer of the `png_struct`.
class PngGuard {
 public:
  /// `fail` throws the error for a cause that libpng gives.
  explicit PngGuard(std::function<void(std::string_view cause)> fail) : fail_(std::move(fail)) {}

  /// Calls into libpng. `calls` may not hold anything that needs destroying.
  template <std::invocable Calls>
  void run(png_structp png, Calls calls) {
    if (failure_) std::rethrow_exception(failure_);
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libpng has no other way out.
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    std::rethrow_exception(failure_);
  }

  /// Does the work of a function that libpng has called.
  template <std::invocable Work>
  static void call_back(png_structp png, Work work) {
    try {
      return work();
    } catch (...) {
      of(png).failure_ = std::current_exception();
    }
    png_longjmp(png, 1);
  }

  static void on_error(png_structp png, png_const_charp cause) {
    call_back(png, [&] { of(png).fail_(cause); });
  }

 private:
  static PngGuard& of(png_structp png) { return *static_cast<PngGuard*>(png_get_error_ptr(png)); }

  std::function<void(std::string_view)> fail_;
  std::exception_ptr failure_;
};

}  // namespace orrery::io
