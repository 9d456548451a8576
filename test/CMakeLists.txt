find_package(doctest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# Tests spend their time in the library and their build time in templates.
add_compile_options(-O0)

add_library(test_support OBJECT support/main.cpp)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_support PUBLIC uet_sim uet_internals doctest::doctest)

# Builds test_<name> from every source file in the current directory, but for those named after it.
function(uet_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(REMOVE_ITEM sources ${ARGN})
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support)
  set(prelude "${PROJECT_SOURCE_DIR}/test/support/prelude.hpp")
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_compile_options(test_${name} PRIVATE "SHELL:-include \"${prelude}\"")
  else()
    target_precompile_headers(test_${name} PRIVATE "${prelude}")
  endif()
endfunction()

# A test that cannot run here says why, and exits with 77.
function(uet_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

set(python "${Python3_EXECUTABLE}" -B)

# A Python script that starts the built programs, through process/programs.py.
function(uet_process_test name script)
  uet_test(${name} "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/test/process"
           "UET_PROGRAMS=$<TARGET_FILE_DIR:traffic_peer>" "UET_SANITIZE=${UET_SANITIZE}"
           ${python} "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
endfunction()

set(backends socket)
if(UET_WITH_URING)
  list(APPEND backends uring)
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH directory)
  add_subdirectory("${directory}")
endforeach()

uet_test(lossy_bed ${python} "${PROJECT_SOURCE_DIR}/bench/verify_lossy.py" $<TARGET_FILE:uet_command> ${backends})
uet_test(two_paths ${python} "${PROJECT_SOURCE_DIR}/bench/verify_paths.py" $<TARGET_FILE:uet_command>)
