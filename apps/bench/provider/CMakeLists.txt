if(NOT TARGET orrery_fi)
  return()
endif()

# The MPI program, and the way to keep it between rounds, are the transport benchmark's.
add_executable(bench_provider main.cpp ../transport/contestant.cpp)
target_link_libraries(bench_provider PRIVATE bench_harness Threads::Threads)
add_library(provider_no_yield MODULE no_yield.cpp)
set_target_properties(provider_no_yield PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(bench_provider orrery provider_no_yield)
if(openmpi_FOUND AND mpich_FOUND)
  add_dependencies(bench_provider transport_mpi_openmpi transport_mpi_mpich)
endif()
