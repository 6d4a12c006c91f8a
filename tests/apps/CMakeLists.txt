if(NOT ORRERY_BUILD_APPS)
  return()
endif()

# The tests may call into any command, and run the program itself.
get_target_property(commands orrery LINK_LIBRARIES)
list(FILTER commands INCLUDE REGEX "^command_")
find_package(nlohmann_json REQUIRED)
orrery_add_tests(apps orrery::orrery ${commands} nlohmann_json::nlohmann_json GIF::GIF PNG::PNG)
get_property(programs DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
foreach(program ${programs})
  add_dependencies(${program} orrery)
endforeach()
add_dependencies(test_apps_ants example_ants)
list(JOIN ORRERY_MPIS " " mpis)
target_compile_definitions(test_apps_checkpoint PRIVATE ORRERY_MPIS="${mpis}")

# Only its compile command is wanted, by the test of `orrery rules`.
add_library(sample_rules OBJECT EXCLUDE_FROM_ALL sample_rules.cpp)
target_link_libraries(sample_rules PRIVATE cli orrery::lattice)
target_compile_options(sample_rules PRIVATE -O3)
