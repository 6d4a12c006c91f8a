orrery_add_command(grammar orrery::grammar)
