orrery_add_library(timeline)
target_link_libraries(orrery_timeline PUBLIC orrery::group orrery::run)
