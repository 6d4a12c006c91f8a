# orrery::orrery, and the package that find_package(orrery) reads.
add_library(orrery_all INTERFACE)
add_library(orrery::orrery ALIAS orrery_all)
set_target_properties(orrery_all PROPERTIES EXPORT_NAME orrery)
target_link_libraries(orrery_all INTERFACE orrery::actors orrery::gravity)
install(TARGETS orrery_all EXPORT orrery)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/orrery)
install(EXPORT orrery NAMESPACE orrery:: FILE orrery-targets.cmake DESTINATION ${package_folder})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(orrery-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_package_config_file(.cmake/orrery-config.cmake.in orrery-config.cmake
  INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
install(FILES .cmake/dependencies.cmake .cmake/FindCAF.cmake ${PROJECT_BINARY_DIR}/orrery-config.cmake
              ${PROJECT_BINARY_DIR}/orrery-config-version.cmake
        DESTINATION ${package_folder})
