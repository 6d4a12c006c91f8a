add_library(bench_harness STATIC harness/report.cpp harness/process.cpp harness/python.cpp)
target_include_directories(bench_harness PUBLIC .)
target_link_libraries(bench_harness PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

# Builds <name>_openmpi and <name>_mpich, for whichever MPIs are installed, ahead of a benchmark.
function(orrery_add_mpi_peer benchmark name)
  foreach(mpi ${ORRERY_MPIS})
    add_executable(${name}_${mpi} ${ARGN})
    target_compile_options(${name}_${mpi} PRIVATE -O3 -march=native)
    target_link_libraries(${name}_${mpi} PRIVATE ${mpi}::mpi)
    add_dependencies(${benchmark} ${name}_${mpi})
  endforeach()
endfunction()

# Every other folder is a benchmark. It defines the program bench_<folder>, and lists the Debian
# packages of its peers in a file named `packages`.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/bench)
file(GLOB benchmarks CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(benchmark ${benchmarks})
  cmake_path(GET benchmark PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
