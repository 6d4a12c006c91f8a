orrery_add_command(mpiexec orrery::graph)

# Where an installed program finds the provider, from its own folder.
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(command_mpiexec PRIVATE ORRERY_INSTALLED_LIBRARIES="${libraries}")
if(TARGET orrery_fi)
  add_dependencies(orrery orrery_fi)
endif()
