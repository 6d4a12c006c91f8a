# The module orrery._core. pip builds it for its own Python. Any other build does if `./run test`
# has left an environment in build/venv, and lays the whole package out in build/python.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_BINARY_DIR}/venv/bin/python)
  if(NOT EXISTS ${Python_EXECUTABLE})
    return()
  endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(orrery_python NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(orrery_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/orrery)
target_include_directories(orrery_python PRIVATE ..)
target_link_libraries(orrery_python PRIVATE
  orrery::gravity orrery::lattice orrery::particles orrery::timeline)
target_link_options(orrery_python PRIVATE LINKER:--exclude-libs,ALL)
orrery_precompile(orrery_python)
# nanobind's own sources are not held to our warnings.
target_compile_options(nanobind-static-ps PRIVATE -w -O2)
set_source_files_properties(src/runtime.cpp PROPERTIES
  COMPILE_DEFINITIONS ORRERY_VERSION="${PROJECT_VERSION}")
# Beside Python's own work, more optimisation would only take longer to compile.
list(FILTER sources EXCLUDE REGEX "/(particles|payload|processes|lattices).cpp")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${ORRERY_LESS_OPTIMISED}")

if(SKBUILD)
  add_dependencies(orrery_python orrery)
  install(TARGETS orrery_python LIBRARY DESTINATION orrery COMPONENT python)
  install(TARGETS orrery RUNTIME DESTINATION orrery/bin COMPONENT python)
  if(TARGET orrery_fi)
    install(TARGETS orrery_fi LIBRARY DESTINATION orrery/lib COMPONENT python)
  endif()
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} orrery/*.py*)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/orrery)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/python/${module}
      SYMBOLIC)
  endforeach()
endif()
