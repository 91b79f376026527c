cmake_minimum_required(VERSION 3.25)
project(custom_rule LANGUAGES CXX)

find_package(pt2c 0.1 REQUIRED)

add_executable(custom_rule main.cpp)
target_link_libraries(custom_rule PRIVATE pt2c::pt2c)
