orrery_add_tests(gravity orrery::gravity hwy::hwy)
target_include_directories(test_gravity_forces PRIVATE ${PROJECT_SOURCE_DIR}/actors/gravity/src)
