uet_test_program(system)

foreach(backend IN LISTS backends)
  uet_test(system_${backend} test_system)
  # These cases change their process or may end it as skipped, so they run only when named.
  uet_test(namespace_${backend} test_system --no-skip "--test-case=namespace:*")
  set_tests_properties(system_${backend} namespace_${backend} PROPERTIES ENVIRONMENT UET_BACKEND=${backend})
endforeach()
uet_test(largest_message test_system --no-skip "--test-case=largest:*")
