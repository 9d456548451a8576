cmake_minimum_required(VERSION 3.22)
project(tutorial LANGUAGES CXX)

find_package(uet REQUIRED)
find_package(fmt REQUIRED)

add_executable(tutorial tutorial.cpp)
target_link_libraries(tutorial PRIVATE uet::uet uet::sim fmt::fmt)
