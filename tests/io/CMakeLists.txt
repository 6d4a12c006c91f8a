orrery_add_tests(io orrery::io)
