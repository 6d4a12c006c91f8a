# Ranks load a shared library at addresses of their own, and its functions travel all the same.
if(NOT ORRERY_MPIS)
  return()
endif()
add_library(shared_code_library SHARED library.cpp)
add_executable(test_shared_code program.cpp)
target_link_libraries(test_shared_code PRIVATE orrery::runtime shared_code_library)

set(openmpi_options --allow-run-as-root --oversubscribe --mca btl self,vader)
set(mpich_options -iface lo -genv UCX_TLS self,sm)
list(GET ORRERY_MPIS 0 mpi)
set(name "shared_code/functions of the program and of a shared library travel between ranks")
add_test(NAME ${name} COMMAND mpiexec.${mpi} ${${mpi}_options} -n 3 $<TARGET_FILE:test_shared_code>)
set_tests_properties(${name} PROPERTIES TIMEOUT 60 LABELS shared_code
                     ENVIRONMENT OMPI_MCA_oob_tcp_if_include=lo)
