include(CMakePackageConfigHelpers)
set(uet_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/uet")

install(TARGETS uet uet_sim uet_asio EXPORT uet-targets)
install(EXPORT uet-targets NAMESPACE uet:: DESTINATION "${uet_package_dir}")
install(DIRECTORY include/uet TYPE INCLUDE PATTERN pmix.hpp EXCLUDE)
set(uet_libraries uet uet_sim)
if(UET_WITH_PMIX)
  # Apart, so that only those who ask for the component need PMIx.
  install(TARGETS uet_pmix EXPORT uet-pmix-targets)
  install(EXPORT uet-pmix-targets NAMESPACE uet:: DESTINATION "${uet_package_dir}")
  install(FILES include/uet/pmix.hpp DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/uet")
  list(APPEND uet_libraries uet_pmix)
endif()
# Before 1.0, any minor release may change the ABI.
set_target_properties(${uet_libraries} PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(UET_BUILD_PROGRAMS)
  install(TARGETS uet_command)
  add_dependencies(programs ${uet_libraries})  # So that whoever builds that target can install.
endif()

# Each part finds the shared library under any prefix.
if(BUILD_SHARED_LIBS AND NOT CMAKE_INSTALL_RPATH)
  set_target_properties(${uet_libraries} PROPERTIES INSTALL_RPATH "$ORIGIN")
  if(UET_BUILD_PROGRAMS)
    file(RELATIVE_PATH uet_bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(uet_command PROPERTIES INSTALL_RPATH "$ORIGIN/${uet_bin_to_lib}")
  endif()
endif()

configure_package_config_file(cmake/uet-config.cmake.in uet-config.cmake INSTALL_DESTINATION "${uet_package_dir}")
write_basic_package_version_file(uet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/uet-config.cmake" "${PROJECT_BINARY_DIR}/uet-config-version.cmake"
        DESTINATION "${uet_package_dir}")

include(cmake/pkg_config.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/debian.cmake)
endif()
