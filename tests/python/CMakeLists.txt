if(NOT TARGET orrery_python)
  return()
endif()
add_custom_target(test_python DEPENDS orrery_python orrery)
# The manual's commands run the examples.
get_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/apps/examples PROPERTY BUILDSYSTEM_TARGETS)
add_dependencies(test_python ${examples})
list(JOIN ORRERY_MPIS " " mpis)
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python ORRERY_PROGRAM=$<TARGET_FILE:orrery>
    "ORRERY_MPIS=${mpis}")
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "test_(.*).py" "python/\\1" name ${file})
  add_test(NAME ${name} COMMAND ${PROJECT_BINARY_DIR}/venv/bin/python -m pytest --quiet ${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS python ENVIRONMENT "${environment}")
endforeach()
