# Programs and command lines that use what a release's manual shows. If one fails, the change has broken
# a promise, unless CHANGELOG.md gives the step that mends it.
add_custom_target(test_compatibility)

function(add_compatible_program name)
  add_executable(compatibility_${name} ${name}.cpp)
  target_link_libraries(compatibility_${name} PRIVATE orrery::orrery ${ARGN})
  orrery_precompile(compatibility_${name} WITH tests)
  add_dependencies(test_compatibility compatibility_${name})
endfunction()

# Each test works in a folder of its own.
function(add_compatibility_test name)
  string(MAKE_C_IDENTIFIER ${name} folder)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(MAKE_DIRECTORY ${folder})
  add_test(NAME "compatibility/${name}" COMMAND ${ARGN} WORKING_DIRECTORY ${folder})
  set_tests_properties("compatibility/${name}" PROPERTIES TIMEOUT 180 LABELS compatibility)
endfunction()

set(openmpi_launcher env OMPI_MCA_oob_tcp_if_include=lo
                     mpiexec.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader)
set(mpich_launcher mpiexec.mpich -iface lo -genv UCX_TLS self,sm)

set(programs actors groups lattices timelines)
if(CAF_FOUND)
  list(APPEND programs caf)
endif()
foreach(name ${programs})
  add_compatible_program(${name})
  set(program $<TARGET_FILE:compatibility_${name}>)
  add_compatibility_test("${name} on one node" ${program})
  add_compatibility_test("${name} on threads" ${program} --nodes 3 --workers 2)
  add_compatibility_test("${name} on shm" ${program} --nodes 2 --transport shm)
  add_compatibility_test("${name} on the switch" ${program} --transport switch --fabric mesh:2x2
                         --shuffle 1)
  foreach(mpi ${ORRERY_MPIS})
    add_compatibility_test("${name} on ${mpi}" ${${mpi}_launcher} -n 2 ${program})
  endforeach()
endforeach()

foreach(name grammars runtimes transports)
  add_compatible_program(${name})
  add_compatibility_test(${name} compatibility_${name})
endforeach()

if(ORRERY_MPIS)
  list(GET ORRERY_MPIS 0 mpi)
  add_compatible_program(inside_mpi ${mpi}::mpi)
  add_compatibility_test("inside an MPI program" ${${mpi}_launcher} -n 3
                         $<TARGET_FILE:compatibility_inside_mpi>)
endif()

if(ORRERY_BUILD_APPS)
  add_dependencies(test_compatibility orrery)
  set(parts options nbody life heat stereo epidemic grammar trace plan)
  if(openmpi IN_LIST ORRERY_MPIS AND TARGET orrery_fi)
    list(APPEND parts mpiexec)
  endif()
  foreach(part ${parts})
    add_compatibility_test("command lines: ${part}" ${CMAKE_CURRENT_SOURCE_DIR}/command_lines.sh
                           $<TARGET_FILE:orrery> ${part})
  endforeach()
endif()
