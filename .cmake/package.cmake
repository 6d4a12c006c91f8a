# `cpack` in the build folder makes a Debian package of all that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Orrery maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Libraries and headers for actors, collectives, lattices and timelines, and the orrery program.")

# What the program loads is found by dpkg-shlibdeps. Whoever links to the libraries
# also needs all that dependencies.cmake looks for.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(boost_release ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(needed
    libboost${boost_release}-dev libboost-context${boost_release}-dev libcereal-dev libfmt-dev libgif-dev
    libhdf5-dev libhwy-dev libpng-dev libpugixml-dev libtbb-dev libxxhash-dev pkg-config zlib1g-dev)
if(CAF_FOUND)
  list(APPEND needed libcaf-dev)
endif()
list(JOIN needed ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# An MPI is loaded only under its launcher, whose package brings it.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, openmpi-bin | mpich")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libopenmpi-dev | libmpich-dev")

install(FILES LICENSE TYPE DOC RENAME copyright)
include(CPack)
