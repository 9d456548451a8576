find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(tsl-robin-map REQUIRED)
pkg_check_modules(uet_isal REQUIRED IMPORTED_TARGET libisal)
if(UET_WITH_URING)
  pkg_check_modules(uet_uring REQUIRED IMPORTED_TARGET liburing>=2.3)
endif()
if(UET_WITH_VERBS)
  pkg_check_modules(uet_verbs REQUIRED IMPORTED_TARGET libibverbs)
endif()

find_path(UET_ASIO_INCLUDE_DIR asio/any_io_executor.hpp REQUIRED DOC "Standalone Asio's headers")
add_library(uet_asio INTERFACE)
set_target_properties(uet_asio PROPERTIES EXPORT_NAME asio)
target_include_directories(uet_asio SYSTEM INTERFACE "$<BUILD_INTERFACE:${UET_ASIO_INCLUDE_DIR}>")
target_link_libraries(uet_asio INTERFACE Threads::Threads)
target_compile_features(uet_asio INTERFACE cxx_std_20)
# Asio 1.22 does not see that Clang has coroutines with libstdc++.
set(uet_asio_definitions ASIO_HAS_CO_AWAIT=1)
# Asio 1.22 picks its allocator by whether a standard header came before it, so two sources could free each other's
# memory the wrong way.
list(APPEND uet_asio_definitions ASIO_HAS_STD_ALIGNED_ALLOC=1)
target_compile_definitions(uet_asio INTERFACE ${uet_asio_definitions})
