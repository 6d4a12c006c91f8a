orrery_add_library(domain)
target_link_libraries(orrery_domain PUBLIC orrery::group orrery::run)
