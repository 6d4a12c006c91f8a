orrery_add_command(heat cli_lattice)
