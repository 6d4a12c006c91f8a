orrery_add_library(group)
target_link_libraries(orrery_group PUBLIC orrery::array)
