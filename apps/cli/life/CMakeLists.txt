orrery_add_command(life hwy::hwy)
