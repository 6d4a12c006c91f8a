orrery_add_command(stereo)
