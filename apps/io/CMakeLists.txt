# What the commands share for reading and writing files.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(apps_io STATIC ${sources})
target_include_directories(apps_io PUBLIC ..)
target_link_libraries(apps_io PUBLIC orrery::orrery fmt::fmt)
