# Other people's headers take most of a small file's time to compile, so they are compiled once.

# Makes a set of precompiled headers, with the current folder's flags: these, and the other arguments.
function(orrery_add_precompiled name)
  if(NOT ORRERY_PRECOMPILE)
    return()
  endif()
  file(CONFIGURE OUTPUT precompiled_${name}.cpp CONTENT "")
  add_library(orrery_precompiled_${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled_${name}.cpp)
  set_target_properties(orrery_precompiled_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF EXCLUDE_FROM_ALL ON)
  target_compile_options(orrery_precompiled_${name} PRIVATE -fno-semantic-interposition
    $<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>)
  target_link_libraries(orrery_precompiled_${name} PRIVATE fmt::fmt)
  target_precompile_headers(orrery_precompiled_${name} PRIVATE
    <algorithm> <atomic> <chrono> <cmath> <coroutine> <filesystem> <fstream> <functional> <memory>
    <mutex> <numeric> <ranges> <span> <thread>
    <boost/intrusive/list.hpp> <boost/pfr/core.hpp> <boost/unordered/unordered_flat_map.hpp>
    <cereal/archives/binary.hpp> <complex> <deque> <list> <map> <optional> <queue> <set> <variant>
    <fmt/format.h> ${ARGN})
endfunction()

# Has a target use a set, which is `libraries` unless WITH names another.
function(orrery_precompile target)
  if(NOT ORRERY_PRECOMPILE)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 given "" WITH "")
  if(NOT given_WITH)
    set(given_WITH libraries)
  endif()
  # The flags have to be those of the set. An executable's own would be -fPIE.
  target_compile_options(${target} PRIVATE -fPIC -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} REUSE_FROM orrery_precompiled_${given_WITH})
endfunction()

orrery_add_precompiled(libraries)
