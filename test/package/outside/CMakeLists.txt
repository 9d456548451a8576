cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

add_executable(app app.cpp)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)

find_package(uet REQUIRED)
target_link_libraries(app PRIVATE uet::uet)
