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
set(compiler "${CMAKE_CXX_COMPILER} -std=c++20 -I${includes}")

# Nearly all of a refusal's time would go into these headers, so one test precompiles them for all.
set(prelude ${CMAKE_CURRENT_BINARY_DIR}/prelude.hpp)
file(CONFIGURE OUTPUT ${prelude}
     CONTENT "#include <orrery/timeline.hpp>\n#include <orrery/work_pool.hpp>\n")
set(name "programs/the headers of the refused programs compile")
add_test(NAME ${name} COMMAND sh -c "${compiler} -x c++-header \"$0\" -o \"$0.gch\"" ${prelude})
set_tests_properties(${name} PROPERTIES TIMEOUT 180 FIXTURES_SETUP prelude)

function(add_refusal name advice)
  add_test(NAME "programs/the compiler refuses ${name}"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.sh ${advice}
                   "${compiler} -fsyntax-only" ${ARGN} -include ${prelude}
                   -D${name} ${CMAKE_CURRENT_SOURCE_DIR}/${refused})
  set_tests_properties("programs/the compiler refuses ${name}"
                       PROPERTIES TIMEOUT 180 FIXTURES_REQUIRED prelude)
endfunction()

set(refused refused.cpp)
add_refusal(POINTER "Send the data itself")
add_refusal(ITERATOR "Send the data itself")
add_refusal(HIDDEN_POINTER "Send the data itself")
add_refusal(HIDDEN_VIEW "Send the data itself")
# From Boost 1.84 the table brings a `serialize`, of which cereal complains after our advice.
if(Boost_VERSION VERSION_GREATER_EQUAL 1.84)
  set(up_to_the_advice -Wfatal-errors)
endif()
add_refusal(HIDDEN_HASH_TABLE "Use std::unordered_map" ${up_to_the_advice})
add_refusal(C_ARRAY "Use std::array")
add_refusal(OPAQUE_CLASS "void serialize")
add_refusal(SWAPPED_TARGET "The time or delay comes first")
add_refusal(MISSING_HANDLER "Give it a public member")
add_refusal(COROUTINE_BY_REFERENCE "must take its message by value")
add_refusal(RECURSION_BY_REFERENCE "must take its Item by value")
add_refusal(CAPTURING_LAMBDA "a lambda with captures cannot travel")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_refusal(AWAITED_TEMPORARY "Write ask<Greet>")
endif()

set(refused refused_models.cpp)
add_refusal(UNAWAITED_HOLD "put co_await before this")
add_refusal(UNAWAITED_REQUEST "Put co_await before it")
add_refusal(UNSTARTED_PROCESS "or start")
add_refusal(HOLD_IN_A_TASK "Have this coroutine return")
add_refusal(TASK_IN_A_PROCESS "only in simulated time")
add_refusal(UNHANDLED_EVENT "has no handler for this event")
add_refusal(HANDLER_WITHOUT_EVENT "has the wrong shape")
add_refusal(HANDLER_AS_TASK "has the wrong shape")
add_refusal(PROCESS_BY_REFERENCE "must take its message by value")
add_refusal(SAVED_PROCESSES "cannot be saved or moved")
add_refusal(MOVED_PROCESSES "cannot be saved or moved")

# Every public header compiles alone. .ci/run builds this, with the other checks of the code's form.
add_library(lone_headers OBJECT EXCLUDE_FROM_ALL)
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
if(NOT CAF_FOUND)
  list(REMOVE_ITEM headers orrery/caf.hpp)
endif()
foreach(header ${headers})
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(lone_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
endforeach()
