# Makes the current folder's include/ and src/ the installable library orrery::<name>. The other
# arguments are those of orrery_batch_sources.
function(orrery_add_library name)
  orrery_batch_sources(sources src ${ARGN})
  add_library(orrery_${name} ${sources})
  add_library(orrery::${name} ALIAS orrery_${name})
  set_target_properties(orrery_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  # No binary interface is promised from one release to the next.
  set_target_properties(orrery_${name} PROPERTIES SOVERSION ${PROJECT_VERSION})
  target_compile_features(orrery_${name} PUBLIC cxx_std_20)
  target_compile_options(orrery_${name} PRIVATE -fno-semantic-interposition)
  target_include_directories(orrery_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  target_link_libraries(orrery_${name} PRIVATE fmt::fmt)
  orrery_precompile(orrery_${name})
  install(TARGETS orrery_${name} EXPORT orrery)
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()
