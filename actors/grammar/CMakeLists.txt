orrery_add_library(grammar)
target_link_libraries(orrery_grammar PUBLIC orrery::array)
