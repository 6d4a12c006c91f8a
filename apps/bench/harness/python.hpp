#pragma once

#include <filesystem>
#include <string>

#include "harness/process.hpp"

namespace bench {

/// The Python of a virtual environment that holds these `requirements`, which are arguments of
/// `pip install`. It is made on first use, in the user's cache under `name`. Whatever pip builds
/// from source is compiled for this processor.
std::filesystem::path python_with(const std::string& name, const Command& requirements);

}  // namespace bench
