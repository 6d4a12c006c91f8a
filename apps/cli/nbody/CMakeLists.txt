orrery_add_command(nbody hwy::hwy)
