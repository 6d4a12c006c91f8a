# Whole MPI jobs, under each MPI: on this host, and across three that on_hosts.sh makes.
if(NOT ORRERY_MPIS OR NOT ORRERY_BUILD_APPS)
  return()
endif()

add_library(cluster_ranks_main OBJECT ranks.cpp)
target_link_libraries(cluster_ranks_main PUBLIC orrery::runtime)
add_executable(cluster_ranks)
target_link_libraries(cluster_ranks PRIVATE cluster_ranks_main)

# The one file that differs in a build without MPI takes the place of the library's.
add_executable(cluster_ranks_without_mpi ${PROJECT_SOURCE_DIR}/net/src/mpi/library.cpp)
target_include_directories(cluster_ranks_without_mpi PRIVATE ${PROJECT_SOURCE_DIR}/net/src)
target_link_libraries(cluster_ranks_without_mpi PRIVATE cluster_ranks_main fmt::fmt)

find_package(nlohmann_json REQUIRED)
orrery_add_tests(cluster nlohmann_json::nlohmann_json)
list(JOIN ORRERY_MPIS " " mpis)
target_compile_definitions(test_cluster_job PRIVATE ORRERY_MPIS="${mpis}")
add_dependencies(test_cluster_job cluster_ranks cluster_ranks_without_mpi orrery
                 test_net_conformance test_net_port test_libruntime test_actors)

foreach(mpi ${ORRERY_MPIS})
  add_executable(cluster_attached_${mpi} attached.cpp)
  target_include_directories(cluster_attached_${mpi} PRIVATE ..)
  target_link_libraries(cluster_attached_${mpi} PRIVATE orrery::runtime ${mpi}::mpi)
  add_dependencies(test_cluster_job cluster_attached_${mpi} example_degrees_${mpi})
endforeach()
