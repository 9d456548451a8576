cmake_minimum_required(VERSION 3.22)
project(fetched LANGUAGES CXX)

add_executable(app ../outside/app.cpp)

include(FetchContent)
FetchContent_Declare(uet GIT_REPOSITORY "${UET_GIT_URL}" GIT_TAG main)
FetchContent_MakeAvailable(uet)
target_link_libraries(app PRIVATE uet::uet)
