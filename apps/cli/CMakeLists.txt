# What every command is built on: its declaration, its job and its summary.
add_library(cli STATIC command.cpp graphviz.cpp job.cpp loop_job.cpp summary.cpp)
target_include_directories(cli PUBLIC ..)
target_link_libraries(cli PUBLIC orrery::orrery fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
orrery_precompile(cli)

add_executable(orrery file_check.cpp main.cpp parser.cpp)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(orrery PRIVATE cli CLI11::CLI11)
install(TARGETS orrery)

# Makes the current folder the library command_<name>, which links to the remaining arguments.
function(orrery_add_command name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(command_${name} STATIC ${sources})
  target_link_libraries(command_${name} PUBLIC cli PRIVATE ${ARGN})
  orrery_precompile(command_${name})
  target_link_libraries(orrery PRIVATE command_${name})
endfunction()

# Every folder is a command, which main.cpp lists.
file(GLOB commands CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(command ${commands})
  cmake_path(GET command PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
