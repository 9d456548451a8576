find_package(CLI11 REQUIRED)
pkg_check_modules(uet_pcap REQUIRED IMPORTED_TARGET libpcap)

file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
add_executable(uet_command ${command_sources})
set_target_properties(uet_command PROPERTIES OUTPUT_NAME uet UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(uet_command PRIVATE uet::uet uet_internals CLI11::CLI11 PkgConfig::uet_pcap)

add_custom_target(programs DEPENDS uet_command)
