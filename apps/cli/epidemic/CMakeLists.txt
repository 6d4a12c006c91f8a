orrery_add_command(epidemic orrery::timeline)
