orrery_add_library(particles)
target_link_libraries(orrery_particles PUBLIC orrery::domain orrery::io)
