cmake_minimum_required(VERSION 3.16)
project(place_replicas CXX)

find_package(stowage 0.1 REQUIRED)
add_executable(place_replicas place_replicas.cpp)
target_link_libraries(place_replicas PRIVATE stowage::stowage)
