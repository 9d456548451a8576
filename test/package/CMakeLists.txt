# A sanitized library links only into a program that is built the same way.
set(flags "${CMAKE_CXX_FLAGS}")
if(UET_SANITIZE)
  string(APPEND flags " -fsanitize=${UET_SANITIZE}")
endif()

uet_test(package ${python} "${CMAKE_CURRENT_SOURCE_DIR}/test_package.py" "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}"
         "-G${CMAKE_GENERATOR}" "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_FLAGS=${flags}")
