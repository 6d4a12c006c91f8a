orrery_add_library(run)
target_link_libraries(orrery_run PUBLIC orrery::array orrery::io)
