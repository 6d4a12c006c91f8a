# What the libraries link to. The installed package runs this file too.
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS context)
find_package(CAF REQUIRED)
find_package(cereal REQUIRED)
find_package(fmt REQUIRED)
find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
