#include "job.hpp"

#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace orrery::provider {
namespace {

std::string_view variable(const char* name) {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : "";
}

int first_number(std::initializer_list<const char*> names, int otherwise) {
  for (const char* name : names) {
    const std::string_view text = variable(name);
    int number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec == std::errc()) return number;
  }
  return otherwise;
}

}  // namespace

Job Job::from_environment() {
  return {.rank = first_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID"}, -1),
          .size = first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS"}, 1),
          .fabric = std::string(variable("ORRERY_FI_FABRIC")),
          .wants_statistics = first_number({"ORRERY_FI_STATS"}, 0) != 0};
}

}  // namespace orrery::provider
