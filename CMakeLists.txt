cmake_minimum_required(VERSION 3.25)
project(orrery VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A distributed runtime for simulations written as actors")

option(ORRERY_BUILD_APPS "Build the orrery program and the examples" ${PROJECT_IS_TOP_LEVEL})
option(ORRERY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ORRERY_WITH_MPI "Run on Open MPI and MPICH, where pkg-config finds them" ON)
option(ORRERY_WERROR "Treat compiler warnings as errors" OFF)
option(ORRERY_FUZZ "Add the libFuzzer programs of tests/fuzz, which need clang" OFF)
set(ORRERY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as thread or address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<BOOL:${ORRERY_WERROR}>:-Werror>)
# Recent clangs blame each use of std::stable_sort for a deprecated call inside libstdc++ 12.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(ORRERY_SANITIZE)
  # CAF binds a reference to a null pointer when it spawns a function that takes no arguments.
  add_compile_options(-fsanitize=${ORRERY_SANITIZE} -fno-sanitize=null -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ORRERY_SANITIZE})
endif()

include(GNUInstallDirs)
include(.cmake/dependencies.cmake)
include(.cmake/library.cmake)
include(.cmake/mpi.cmake)

add_subdirectory(graph)
add_subdirectory(net)
add_subdirectory(libruntime)
add_subdirectory(actors)
include(.cmake/install.cmake)

if(ORRERY_BUILD_TESTS)
  enable_testing()
endif()
if(ORRERY_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(ORRERY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(.cmake/package.cmake)
endif()
