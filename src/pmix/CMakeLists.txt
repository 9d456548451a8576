pkg_check_modules(uet_libpmix REQUIRED IMPORTED_TARGET pmix>=4.2)

add_library(uet_pmix job.cpp local_address.cpp)
add_library(uet::pmix ALIAS uet_pmix)
set_target_properties(uet_pmix PROPERTIES EXPORT_NAME pmix POSITION_INDEPENDENT_CODE ON)
target_link_libraries(uet_pmix PUBLIC uet PRIVATE PkgConfig::uet_libpmix fmt::fmt $<BUILD_INTERFACE:uet_internals>)
