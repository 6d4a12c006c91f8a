orrery_add_tests(graph orrery::graph)
