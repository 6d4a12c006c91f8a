orrery_add_tests(libruntime orrery::runtime)
