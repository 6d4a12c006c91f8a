orrery_add_library(lattice)
target_link_libraries(orrery_lattice PUBLIC orrery::domain orrery::io)
