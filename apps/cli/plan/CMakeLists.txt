orrery_add_command(plan orrery::group)
