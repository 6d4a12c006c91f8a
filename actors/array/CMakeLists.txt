set(exact src/random.cpp src/distributions.cpp)
orrery_add_library(array ${exact})
target_link_libraries(orrery_array PUBLIC orrery::runtime)
target_compile_options(orrery_array INTERFACE ${ORRERY_UNFUSED})
# Random numbers keep their bits on a processor that can fuse a multiplication and an addition.
set_source_files_properties(${exact} PROPERTIES
  COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
