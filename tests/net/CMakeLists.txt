orrery_add_tests(net orrery::net)
