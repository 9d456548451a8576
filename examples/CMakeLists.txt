foreach(example echo_server echo_client kv_server kv_client replicated_log file_copy multicore_server
                simulated_incast)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE uet::uet)
  add_dependencies(programs ${example})
endforeach()
target_link_libraries(file_copy PRIVATE PkgConfig::uet_isal)
target_link_libraries(simulated_incast PRIVATE uet::sim)

if(UET_WITH_PMIX)
  add_executable(ring_allreduce ring_allreduce.cpp)
  target_link_libraries(ring_allreduce PRIVATE uet::pmix)
  add_dependencies(programs ring_allreduce)
endif()

# Its own CMakeLists.txt is for a copy that stands alone.
add_executable(tutorial tutorial/tutorial.cpp)
target_link_libraries(tutorial PRIVATE uet::sim fmt::fmt)
