# Each layer may include only those before it.
set(core_layers base wire task tss cc pds ses peer rma call channel engine)
set(outer_layers link verbs runtime sim pmix)

function(uet_layer_files result extension)
  list(TRANSFORM ARGN APPEND "/*.${extension}" OUTPUT_VARIABLE patterns)
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  set(${result} ${files} PARENT_SCOPE)
endfunction()

uet_layer_files(core_sources cpp ${core_layers})
uet_layer_files(host_sources cpp link runtime)
if(UET_WITH_VERBS)
  uet_layer_files(verbs_sources cpp verbs)
  list(APPEND host_sources ${verbs_sources})
endif()
if(NOT UET_WITH_OPENSSL)
  list(FILTER core_sources EXCLUDE REGEX "/tss/(association|crypto|keyring|noise)\\.cpp$")
endif()
if(NOT UET_WITH_URING)
  list(FILTER host_sources EXCLUDE REGEX "/uring[^/]*$")
endif()

add_library(uet ${core_sources} ${host_sources})
add_library(uet::uet ALIAS uet)
set_target_properties(uet PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(uet PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(uet PRIVATE -fno-semantic-interposition)
if(UET_SANITIZE MATCHES address)
  target_compile_options(uet PRIVATE -Og)  # Nothing else runs long enough to repay optimising it.
endif()
target_link_libraries(uet PUBLIC uet_asio PRIVATE fmt::fmt PkgConfig::uet_isal $<BUILD_INTERFACE:uet_internals>)
if(UET_WITH_URING)
  target_link_libraries(uet PRIVATE PkgConfig::uet_uring)
endif()
if(UET_WITH_VERBS)
  target_link_libraries(uet PRIVATE PkgConfig::uet_verbs)
endif()
if(UET_WITH_OPENSSL)
  target_link_libraries(uet PRIVATE OpenSSL::Crypto)
endif()

# As one translation unit, the per-packet path is inlined across layers, without asking users for link-time optimisation.
set_target_properties(uet PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${core_sources} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${host_sources} PROPERTIES UNITY_GROUP host)

# What it takes to include the headers under src/.
add_library(uet_internals INTERFACE)
target_include_directories(uet_internals INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(uet_internals INTERFACE UET_VERSION="${PROJECT_VERSION}"
  UET_WITH_URING=$<BOOL:${UET_WITH_URING}> UET_WITH_VERBS=$<BOOL:${UET_WITH_VERBS}>
  UET_WITH_OPENSSL=$<BOOL:${UET_WITH_OPENSSL}>)
target_link_libraries(uet_internals INTERFACE tsl::robin_map fmt::fmt)

uet_layer_files(sim_sources cpp sim)
add_library(uet_sim ${sim_sources})
add_library(uet::sim ALIAS uet_sim)
set_target_properties(uet_sim PROPERTIES EXPORT_NAME sim POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)
target_link_libraries(uet_sim PUBLIC uet PRIVATE fmt::fmt $<BUILD_INTERFACE:uet_internals>)

uet_layer_files(layered_files ?pp ${core_layers} ${outer_layers})
add_custom_command(OUTPUT layers.checked DEPENDS ${layered_files} COMMENT "Checking that includes point one way" VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR}" "-DCORE=${core_layers}" "-DOUTER=${outer_layers}"
          -P "${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake"
  COMMAND "${CMAKE_COMMAND}" -E touch layers.checked)
target_sources(uet PRIVATE layers.checked)
