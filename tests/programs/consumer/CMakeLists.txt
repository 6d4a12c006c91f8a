cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

find_package(orrery REQUIRED)
add_executable(hello ../../../apps/examples/hello.cpp)
target_link_libraries(hello PRIVATE orrery::orrery)
