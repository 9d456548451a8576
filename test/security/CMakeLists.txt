# These cases run on the protocol tests' bed, and share their program to save compiling it again.
target_sources(test_protocol PRIVATE forged_sources.cpp key_file.cpp limits.cpp)
if(UET_WITH_OPENSSL)
  target_sources(test_protocol PRIVATE encryption.cpp handshake.cpp)
  target_link_libraries(test_protocol PRIVATE OpenSSL::Crypto)
endif()

add_executable(test_soak soak.cpp)
target_include_directories(test_soak PRIVATE ..)
target_link_libraries(test_soak PRIVATE uet uet_internals)
uet_test(soak test_soak 2)

# A sanitizer's own memory would swamp what this measures.
if(NOT UET_SANITIZE)
  add_executable(test_flood flood.cpp)
  target_link_libraries(test_flood PRIVATE test_support)
  uet_test(flood test_flood)
endif()
