orrery_add_command(heat)
