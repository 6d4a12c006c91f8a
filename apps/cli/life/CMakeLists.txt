orrery_add_command(life cli_lattice hwy::hwy)
