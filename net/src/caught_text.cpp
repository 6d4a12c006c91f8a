#include <orrery/net/detail/caught_text.hpp>
#include <orrery/net/detail/memory.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <new>

#include "host/mapping.hpp"

namespace orrery::net::detail {

std::string caught_text() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return fmt::format(
        "out of memory: this process may use at most {} MiB; make the job smaller, or give it more "
        "memory or more hosts",
        std::min(usable_memory(), address_space_limit()) >> 20);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace orrery::net::detail
