include(CMakePackageConfigHelpers)
set(uet_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/uet")

install(TARGETS uet uet_sim uet_asio EXPORT uet-targets)
install(DIRECTORY include/uet TYPE INCLUDE)
if(UET_BUILD_PROGRAMS)
  if(BUILD_SHARED_LIBS AND NOT CMAKE_INSTALL_RPATH)
    # So that the command finds the library under any prefix.
    file(RELATIVE_PATH uet_bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(uet_command PROPERTIES INSTALL_RPATH "$ORIGIN/${uet_bin_to_lib}")
  endif()
  install(TARGETS uet_command)
endif()

install(EXPORT uet-targets NAMESPACE uet:: DESTINATION "${uet_package_dir}")
configure_package_config_file(cmake/uet-config.cmake.in uet-config.cmake INSTALL_DESTINATION "${uet_package_dir}")
write_basic_package_version_file(uet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/uet-config.cmake" "${PROJECT_BINARY_DIR}/uet-config-version.cmake"
        DESTINATION "${uet_package_dir}")
