orrery_add_command(nbody)
