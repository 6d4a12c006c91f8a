orrery_add_tests(net orrery::net)

add_executable(net_peer peer.cpp)
target_link_libraries(net_peer PRIVATE orrery::net)
target_link_options(net_peer PRIVATE LINKER:--wrap=_Znwm,--wrap=_Znam)
target_include_directories(net_peer PRIVATE .. ${PROJECT_SOURCE_DIR}/net/src)
target_include_directories(test_net_rings PRIVATE ${PROJECT_SOURCE_DIR}/net/src)
add_dependencies(test_net_rings net_peer)
add_dependencies(test_net_host net_peer)
