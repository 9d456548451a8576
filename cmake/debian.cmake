# `cpack` makes one .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The uet maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C++20 library with its headers, CMake and pkg-config files, and the uet command.")

# A program that links with uet needs the development files of what uet links with.
set(uet_debian_packages libasio-dev pkg-config ${uet_modules})
if(UET_WITH_PMIX)
  list(APPEND uet_debian_packages libpmix)
endif()
list(TRANSFORM uet_debian_packages REPLACE "^fmt$" libfmt)
list(TRANSFORM uet_debian_packages REPLACE "^libcrypto$" libssl)
list(TRANSFORM uet_debian_packages APPEND -dev REGEX "^lib[a-z]+$")
list(JOIN uet_debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
include(CPack)
