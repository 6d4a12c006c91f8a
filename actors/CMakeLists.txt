# What lets std::sqrt be vectorised in a user's rule or law of forces. It defines a macro, which this
# project's precompiled headers would have to share.
if(ORRERY_PRECOMPILE)
  set(without_errno $<INSTALL_INTERFACE:-fno-math-errno>)
else()
  set(without_errno -fno-math-errno)
endif()
set(without_errno "$<$<COMPILE_LANGUAGE:CXX>:${without_errno}>")

# From the bottom up. docs/architecture.md says which may use which.
set(libraries io array group run domain timeline lattice particles grammar gravity)
foreach(library ${libraries})
  add_subdirectory(${library})
endforeach()

# All of them, and <orrery/orrery.hpp>.
add_library(orrery_actors INTERFACE)
add_library(orrery::actors ALIAS orrery_actors)
set_target_properties(orrery_actors PROPERTIES EXPORT_NAME actors)
target_include_directories(orrery_actors
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
list(TRANSFORM libraries PREPEND orrery::)
target_link_libraries(orrery_actors INTERFACE ${libraries})
install(TARGETS orrery_actors EXPORT orrery)
install(DIRECTORY include/ TYPE INCLUDE)
