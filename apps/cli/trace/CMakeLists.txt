orrery_add_command(trace orrery::orrery)
