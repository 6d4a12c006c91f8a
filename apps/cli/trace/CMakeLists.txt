orrery_add_command(trace)
