orrery_add_command(md orrery::particles)
