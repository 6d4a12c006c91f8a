# Each NAME.cpp is the program bin/examples/NAME. It is also a test: it must succeed on three
# nodes, and print NAME.expected where there is one.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE orrery::orrery)
  orrery_precompile(example_${name})
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)

  set(command "$<TARGET_FILE:example_${name}> --nodes 3")
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.expected)
    string(APPEND command " | diff ${CMAKE_CURRENT_SOURCE_DIR}/${name}.expected -")
  endif()
  add_test(NAME examples/${name} COMMAND bash -o pipefail -c "${command}"
           WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(examples/${name} PROPERTIES TIMEOUT 120 LABELS examples)
endforeach()

# These are MPI programs, built for each MPI. tests/cluster runs one, and the manual the other.
foreach(mpi ${ORRERY_MPIS})
  foreach(name degrees ping_pong)
    add_executable(example_${name}_${mpi} mpi/${name}.cpp)
    target_link_libraries(example_${name}_${mpi} PRIVATE ${mpi}::mpi)
    set_target_properties(example_${name}_${mpi} PROPERTIES
      OUTPUT_NAME ${name}_${mpi} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
  endforeach()
  target_link_libraries(example_degrees_${mpi} PRIVATE orrery::orrery)
endforeach()
