find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(examples)
add_subdirectory(bench EXCLUDE_FROM_ALL)
