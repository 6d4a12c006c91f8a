orrery_add_command(rules nlohmann_json::nlohmann_json)
