if(NOT TARGET orrery_fi OR NOT ORRERY_BUILD_APPS)
  return()
endif()

orrery_add_tests(provider PkgConfig::libfabric Threads::Threads)
add_dependencies(test_provider_fabric orrery_fi)
add_dependencies(test_provider_manual orrery_fi)
add_dependencies(test_provider_mpi orrery)
orrery_add_mpi_peer(test_provider_mpi mpi_checks mpi_checks.cpp)
