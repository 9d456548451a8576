# `./dev fuzz` builds these with Clang. Other builds only list them, for the linter.
if(NOT UET_WITH_OPENSSL)
  return()
endif()

# The core alone: it is all that reads a packet, and without Asio it compiles in half the time.
if(UET_FUZZ)
  get_target_property(core_sources uet SOURCES)
  list(FILTER core_sources INCLUDE REGEX "\\.cpp$")
  list(FILTER core_sources EXCLUDE REGEX "/src/(link|runtime|verbs)/[^/]*$")
  add_library(fuzzed_core STATIC ${core_sources})
  set_target_properties(fuzzed_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(fuzzed_core PUBLIC "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(fuzzed_core PUBLIC uet_internals PkgConfig::uet_isal OpenSSL::Crypto)
  target_compile_options(fuzzed_core PUBLIC -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  target_link_options(fuzzed_core INTERFACE -fsanitize=fuzzer)
endif()

foreach(name codecs endpoint)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE $<IF:$<BOOL:${UET_FUZZ}>,fuzzed_core,uet> uet_internals)
endforeach()
