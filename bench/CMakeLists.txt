add_executable(asio_tcp_pingpong asio_tcp_pingpong.cpp)
target_compile_features(asio_tcp_pingpong PRIVATE cxx_std_20)
target_link_libraries(asio_tcp_pingpong PRIVATE uet_asio fmt::fmt)

foreach(side server client)
  add_executable(peer_costs_${side} peer_costs/${side}.cpp)
  target_link_libraries(peer_costs_${side} PRIVATE uet::uet fmt::fmt)
endforeach()

find_package(OpenSSL 3 REQUIRED)
add_executable(asio_tls_stream asio_tls_stream.cpp)
target_link_libraries(asio_tls_stream PRIVATE uet_asio fmt::fmt OpenSSL::SSL)

add_executable(mixed_traffic mixed_traffic.cpp)
target_link_libraries(mixed_traffic PRIVATE uet::uet fmt::fmt)

pkg_check_modules(uet_zmq REQUIRED IMPORTED_TARGET libzmq)
add_executable(zeromq_stream zeromq_stream.cpp)
target_link_libraries(zeromq_stream PRIVATE PkgConfig::uet_zmq fmt::fmt)

find_package(CLI11 REQUIRED)
add_executable(congestion congestion/main.cpp)
target_link_libraries(congestion PRIVATE uet::sim fmt::fmt CLI11::CLI11)

# What the benchmarks run, apart from the uet command and the programs that packages provide.
add_custom_target(bench_peers DEPENDS congestion asio_tcp_pingpong peer_costs_server peer_costs_client mixed_traffic zeromq_stream
  asio_tls_stream)
