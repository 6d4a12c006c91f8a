find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)
# Or Catch2's exit status for a skip would take the place of ours.
set(own_skips)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3.7.1)
  set(own_skips SKIP_IS_FAILURE)
endif()

# The libraries under test stay fully optimised; the tests themselves should compile quickly. With
# sanitizers, even -O1 takes three times as long as none.
if(ORRERY_SANITIZE)
  add_compile_options(-O0)
else()
  add_compile_options(-O1)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_definitions(CATCH_CONFIG_FAST_COMPILE)
# With -Wpedantic, recent clangs warn of each __COUNTER__ in Catch2's macros.
add_compile_definitions($<$<CXX_COMPILER_ID:Clang>:CATCH_CONFIG_NO_COUNTER>)
orrery_add_precompiled(tests <support/catch.hpp>)
if(ORRERY_PRECOMPILE)
  target_include_directories(orrery_precompiled_tests PRIVATE .)
  target_link_libraries(orrery_precompiled_tests PRIVATE Catch2::Catch2)
endif()

# The tests start an MPI by Debian's name for its launcher, such as mpiexec.openmpi. Where the MPI
# has no such name, they get one on their path.
set(launchers ${CMAKE_CURRENT_BINARY_DIR}/launchers)
file(REMOVE_RECURSE ${launchers})
file(WRITE ${launchers}/path.cmake "set(ENV{PATH} \"${launchers}:\$ENV{PATH}\")")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${launchers}/path.cmake)
foreach(mpi ${ORRERY_MPIS})
  if(EXISTS ${${mpi}_PREFIX}/bin/mpiexec AND NOT EXISTS ${${mpi}_PREFIX}/bin/mpiexec.${mpi})
    file(CREATE_LINK ${${mpi}_PREFIX}/bin/mpiexec ${launchers}/mpiexec.${mpi} SYMBOLIC)
  endif()
endforeach()

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC Catch2::Catch2 fmt::fmt)
set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "ORRERY_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";ORRERY_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# Each FOLDER/NAME_test.cpp is the program test_FOLDER_NAME, and each of its cases runs in a
# process of its own. The target test_FOLDER builds them all.
function(orrery_add_tests folder)
  add_custom_target(test_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp)
  if(NOT CAF_FOUND)
    list(FILTER sources EXCLUDE REGEX "/caf_test.cpp$")
  endif()
  foreach(source ${sources})
    string(REGEX REPLACE ".*/(.*)_test.cpp" "${folder}_\\1" suite ${source})
    set(program test_${suite})
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE test_support rapidcheck ${ARGN})
    orrery_precompile(${program} WITH tests)
    add_dependencies(test_${folder} ${program})
    catch_discover_tests(${program} TEST_PREFIX "${folder}/" ${own_skips}
      PROPERTIES TIMEOUT 180 LABELS ${suite} SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
