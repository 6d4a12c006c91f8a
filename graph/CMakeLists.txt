orrery_add_library(graph)
