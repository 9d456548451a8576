add_executable(traffic_peer traffic_peer.cpp)
target_link_libraries(traffic_peer PRIVATE uet::uet fmt::fmt)

foreach(suite restarts pauses echo_server commands terminal dump tcpdump)
  uet_test(process_${suite} "${CMAKE_COMMAND}" -E env "UET_PROGRAMS=$<TARGET_FILE_DIR:traffic_peer>"
           ${python} "${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py")
endforeach()
