uet_test_program(protocol)
# Optimising the cases costs more than it saves, even under the sanitizers. What they share is hot.
target_compile_options(test_protocol PRIVATE -O0)
set_source_files_properties(bed.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
uet_test(protocol test_protocol)
