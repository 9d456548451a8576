add_executable(asio_tcp_pingpong asio_tcp_pingpong.cpp)
target_compile_features(asio_tcp_pingpong PRIVATE cxx_std_20)
target_link_libraries(asio_tcp_pingpong PRIVATE uet_asio fmt::fmt)

# The peers that no package provides.
add_custom_target(bench_peers DEPENDS asio_tcp_pingpong)
