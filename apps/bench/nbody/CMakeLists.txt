add_executable(bench_nbody main.cpp orbits.cpp plain.cpp rebound.cpp tree.cpp)
target_link_libraries(bench_nbody PRIVATE bench_harness command_nbody)
# Only when compiling: to link with -ffast-math would flush Orrery's subnormals too.
set_source_files_properties(plain.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
configure_file(rebound_peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rebound_peer.py COPYONLY)

# Its largest machines take minutes to emulate, so it is a program of its own.
add_executable(nbody_scaling scaling.cpp)
target_link_libraries(nbody_scaling PRIVATE cli orrery::gravity)
add_dependencies(bench_nbody nbody_scaling)
