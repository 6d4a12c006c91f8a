orrery_add_library(net)
target_link_libraries(orrery_net PUBLIC orrery::graph Threads::Threads PRIVATE Boost::context)
