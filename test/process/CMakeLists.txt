add_executable(traffic_peer traffic_peer.cpp)
target_link_libraries(traffic_peer PRIVATE uet::uet fmt::fmt)

set(launched "")
if(UET_WITH_PMIX)
  set(launched mpirun)
endif()
set(keyed "")
if(UET_WITH_OPENSSL)
  set(keyed keys)
endif()
foreach(suite restarts pauses echo_server commands services terminal dump dump_sizes tcpdump multicore ${launched} ${keyed})
  uet_test(process_${suite} "${CMAKE_COMMAND}" -E env "UET_PROGRAMS=$<TARGET_FILE_DIR:traffic_peer>"
           "UET_SANITIZE=${UET_SANITIZE}"
           ${python} "${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py")
endforeach()
uet_test(simulated_incast $<TARGET_FILE:simulated_incast>)
