# liborrery-fi.so, which libfabric loads into other people's programs. It shows them one symbol.
orrery_batch_sources(sources .)
add_library(orrery_fi MODULE ${sources})
set_target_properties(orrery_fi PROPERTIES OUTPUT_NAME orrery-fi CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(orrery_fi PRIVATE
  "ORRERY_FI_VERSION=FI_VERSION(${PROJECT_VERSION_MAJOR}, ${PROJECT_VERSION_MINOR})")
target_include_directories(orrery_fi PRIVATE ../src)
target_link_libraries(orrery_fi PRIVATE orrery::net fmt::fmt PkgConfig::libfabric)
target_link_options(orrery_fi PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS orrery_fi DESTINATION ${CMAKE_INSTALL_LIBDIR})
