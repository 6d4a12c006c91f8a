orrery_add_command(nbody orrery::gravity)
