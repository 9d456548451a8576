cmake_minimum_required(VERSION 3.22)
project(embedded LANGUAGES CXX)

add_executable(app ../outside/app.cpp)

add_subdirectory(third_party/uet)
target_link_libraries(app PRIVATE uet::uet)
