# These cases need no device. `./dev test verbs` runs those that do, from the same program.
uet_test_program(verbs)
uet_test(verbs test_verbs)
if(UET_WITH_VERBS)
  target_link_libraries(test_verbs PRIVATE PkgConfig::uet_verbs)
else()
  set_target_properties(test_verbs PROPERTIES SOURCES "this_host.cpp;workload.cpp")
endif()
