cmake_minimum_required(VERSION 3.22)
project(components LANGUAGES CXX)

add_executable(app app.cpp)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)

find_package(uet 0.1 REQUIRED COMPONENTS sim pmix)
find_package(fmt REQUIRED)
target_link_libraries(app PRIVATE uet::sim uet::pmix fmt::fmt)
