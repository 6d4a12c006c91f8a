# Tests of whole programs: how they end, which the compiler refuses, and what they may include.
add_executable(troubled_program troubled.cpp)
target_link_libraries(troubled_program PRIVATE orrery::orrery)

add_executable(writer_program writer.cpp)
target_link_libraries(writer_program PRIVATE orrery::runtime)

orrery_add_tests(programs)
target_link_libraries(test_programs_outputs PRIVATE orrery::graph)
add_dependencies(test_programs_outputs writer_program)
add_dependencies(test_programs_ending troubled_program)

set(includes "$<JOIN:$<TARGET_PROPERTY:orrery_actors,INTERFACE_INCLUDE_DIRECTORIES>, -I>")
function(add_refusal name advice)
  add_test(NAME "programs/the compiler refuses ${name}"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.sh ${advice}
                   "${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${includes}"
                   -D${name} ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties("programs/the compiler refuses ${name}" PROPERTIES TIMEOUT 180)
endfunction()

add_refusal(POINTER "Send the data itself")
add_refusal(ITERATOR "Send the data itself")
add_refusal(HIDDEN_POINTER "Send the data itself")
add_refusal(HIDDEN_VIEW "Send the data itself")
add_refusal(HIDDEN_HASH_TABLE "Use std::unordered_map")
add_refusal(C_ARRAY "Use std::array")
add_refusal(OPAQUE_CLASS "void serialize")
add_refusal(SWAPPED_TARGET "The time or delay comes first")
add_refusal(MISSING_HANDLER "Give it a public member")
add_refusal(COROUTINE_BY_REFERENCE "must take its message by value")
add_refusal(CAPTURING_LAMBDA "a lambda with captures cannot travel")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_refusal(AWAITED_TEMPORARY "Write ask<Greet>")
endif()

# Every public header compiles alone.
add_library(lone_headers OBJECT)
target_link_libraries(lone_headers PRIVATE orrery::orrery)
set_target_properties(lone_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/graph/include/*.hpp ${PROJECT_SOURCE_DIR}/net/include/*.hpp
     ${PROJECT_SOURCE_DIR}/libruntime/include/*.hpp ${PROJECT_SOURCE_DIR}/actors/*.hpp)
list(FILTER headers INCLUDE REGEX "/include/")
list(TRANSFORM headers REPLACE "^[a-z/]+/include/" "")
list(FILTER headers EXCLUDE REGEX "/detail/")
if(ORRERY_MPIS)
  list(GET ORRERY_MPIS 0 mpi)
  target_link_libraries(lone_headers PRIVATE ${mpi}::mpi)
else()
  list(REMOVE_ITEM headers orrery/mpi.hpp)
endif()
foreach(header ${headers})
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(lone_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
endforeach()
