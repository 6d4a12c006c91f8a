# Other people's headers take most of a small file's time to compile, so they are compiled once.

# The options for a source that is optimised less than the headers were. From version 13 on, g++
# takes them only if it has the same settings of the processor's options that -O2 turns on. Clang
# takes them only at their own level.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(ORRERY_LESS_OPTIMISED)
elseif(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(ORRERY_LESS_OPTIMISED -O1)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(ORRERY_LESS_OPTIMISED -O1 -munroll-only-small-loops -mvzeroupper)
else()
  set(ORRERY_LESS_OPTIMISED -O2)
endif()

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

# Sets `variable` to the sources under `folder`. Most of what is left of a small file's time goes
# into templates that its neighbours need too, so several at a time are included by one batch. The
# remaining arguments name those that stay apart, as one with options of its own must, and WITHOUT
# a folder to leave out. CMake's own unity builds would write absolute paths, which ccache cannot
# share between checkouts.
function(orrery_batch_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  cmake_parse_arguments(PARSE_ARGV 2 given "" WITHOUT "")
  if(given_WITHOUT)
    list(FILTER sources EXCLUDE REGEX ^${given_WITHOUT})
  endif()
  set(batches ${given_UNPARSED_ARGUMENTS})
  foreach(source ${sources})
    # Highway has such a file include itself, once for each kind of vector.
    file(STRINGS ${source} repeats REGEX HWY_TARGET_INCLUDE)
    if(repeats)
      list(APPEND batches ${source})
    endif()
  endforeach()
  list(REMOVE_ITEM sources ${batches})
  file(RELATIVE_PATH way ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  while(sources)
    list(SUBLIST sources 0 10 some)
    list(REMOVE_ITEM sources ${some})
    list(TRANSFORM some PREPEND "#include \"${way}/")
    list(TRANSFORM some APPEND "\"  // NOLINT(bugprone-suspicious-include)\n")
    list(JOIN some "" content)
    list(LENGTH batches number)
    set(batch ${CMAKE_CURRENT_BINARY_DIR}/batch_${number}.cpp)
    file(CONFIGURE OUTPUT ${batch} CONTENT "${content}")
    # g++ takes an included file for a header, where an unnamed namespace would be a mistake.
    set_source_files_properties(${batch} PROPERTIES
      COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    list(APPEND batches ${batch})
  endwhile()
  set(${variable} ${batches} PARENT_SCOPE)
endfunction()

orrery_add_precompiled(libraries)
