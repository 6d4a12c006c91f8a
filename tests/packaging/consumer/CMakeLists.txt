# A user's project. It fetches Orrery from ORRERY_GIT_URL if that is set, and otherwise finds it.
cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

if(ORRERY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(orrery GIT_REPOSITORY ${ORRERY_GIT_URL} GIT_TAG ${ORRERY_GIT_TAG})
  FetchContent_MakeAvailable(orrery)
else()
  find_package(orrery REQUIRED)
endif()

add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE orrery::orrery)
