# Tests of whole programs: how they end, which are refused by the compiler, and an installed Orrery.
add_executable(troubled_program troubled.cpp)
target_link_libraries(troubled_program PRIVATE orrery::runtime)

orrery_add_tests(programs)
add_dependencies(test_programs_ending troubled_program)

set(includes "$<JOIN:$<TARGET_PROPERTY:orrery_actors,INTERFACE_INCLUDE_DIRECTORIES>, -I>")
function(add_refusal name advice)
  add_test(NAME "programs: the compiler refuses ${name}"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.sh ${advice}
                   "${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${includes}"
                   -D${name} ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties("programs: the compiler refuses ${name}" PROPERTIES TIMEOUT 180)
endfunction()

add_refusal(POINTER "Send the data itself")
add_refusal(C_ARRAY "Use std::array")
add_refusal(OPAQUE_CLASS "void serialize")
add_refusal(MISSING_HANDLER "Give it a public member")
add_refusal(COROUTINE_BY_REFERENCE "must take its message by value")
add_refusal(CAPTURING_LAMBDA "a lambda with captures cannot travel")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_refusal(AWAITED_TEMPORARY "Write ask<Greet>")
endif()

if(ORRERY_BUILD_APPS AND NOT ORRERY_SANITIZE)
  add_test(NAME "programs: an installed Orrery is found, and runs the hello program"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_installed.sh ${PROJECT_BINARY_DIR}
                   ${CMAKE_CXX_COMPILER})
  set_tests_properties("programs: an installed Orrery is found, and runs the hello program"
                       PROPERTIES TIMEOUT 180)
endif()
