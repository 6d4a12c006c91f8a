orrery_add_library(net src/mpi/library.cpp)
target_link_libraries(orrery_net PUBLIC orrery::graph Threads::Threads PRIVATE Boost::context)

# mpi/binding.cpp is compiled against each MPI that there is, and loads its library when needed.
target_link_libraries(orrery_net PRIVATE ${CMAKE_DL_LIBS})
foreach(mpi ${ORRERY_MPIS})
  # The name that is left without the development package, such as libmpi.so.40.
  list(GET ${mpi}_LINK_LIBRARIES 0 library)
  file(REAL_PATH ${library} library)
  string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" library ${library})

  add_library(orrery_binding_${mpi} OBJECT mpi/binding.cpp)
  set_target_properties(orrery_binding_${mpi} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(orrery_binding_${mpi} PRIVATE src)
  target_compile_definitions(orrery_binding_${mpi} PRIVATE ORRERY_MPI_LIBRARY="${library}")
  target_link_libraries(orrery_binding_${mpi} PRIVATE ${mpi}::mpi)
  target_sources(orrery_net PRIVATE $<TARGET_OBJECTS:orrery_binding_${mpi}>)
  set_property(SOURCE src/mpi/library.cpp APPEND PROPERTY COMPILE_DEFINITIONS ORRERY_BINDS_${mpi})
endforeach()

pkg_check_modules(libfabric QUIET IMPORTED_TARGET GLOBAL libfabric>=1.17)
if(libfabric_FOUND)
  add_subdirectory(provider)
endif()
