# What every command is built on: its declaration, its job and its summary.
add_library(cli STATIC command.cpp graphviz.cpp job.cpp loop_job.cpp summary.cpp)
target_include_directories(cli PUBLIC ..)
target_link_libraries(cli PUBLIC orrery::run fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
orrery_precompile(cli)

add_library(cli_lattice STATIC lattice_job.cpp)
target_link_libraries(cli_lattice PUBLIC cli orrery::lattice)
orrery_precompile(cli_lattice)

add_library(cli_parser STATIC file_check.cpp parser.cpp)
target_compile_definitions(cli_parser PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(cli_parser PUBLIC cli PRIVATE CLI11::CLI11)
orrery_precompile(cli_parser)
# It reads a command line once, and CLI11 is slow to optimise.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(orrery main.cpp)
target_link_libraries(orrery PRIVATE cli_parser)
install(TARGETS orrery)

# The program with one command, so that ./run demo has less to build.
add_executable(orrery_demo demo.cpp)
target_link_libraries(orrery_demo PRIVATE cli_parser command_nbody)

# Makes the current folder the library command_<name>, which links to the remaining arguments.
function(orrery_add_command name)
  orrery_batch_sources(sources .)
  add_library(command_${name} STATIC ${sources})
  target_link_libraries(command_${name} PUBLIC cli ${ARGN})
  orrery_precompile(command_${name})
  target_link_libraries(orrery PRIVATE command_${name})
endfunction()

# Every folder is a command, which main.cpp lists.
file(GLOB commands CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(command ${commands})
  cmake_path(GET command PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
