# These cases run on the protocol tests' bed, and share their program to save compiling it again.
target_sources(test_protocol PRIVATE key_file.cpp)
if(UET_WITH_OPENSSL)
  target_sources(test_protocol PRIVATE encryption.cpp handshake.cpp)
  target_link_libraries(test_protocol PRIVATE OpenSSL::Crypto)
endif()
