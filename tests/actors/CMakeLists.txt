orrery_add_tests(actors orrery::orrery)
