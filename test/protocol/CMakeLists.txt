# For every suite that runs on the simulated network. Unlike the cases, it is hot enough to repay optimising.
add_library(test_bed OBJECT bed.cpp packets.cpp story.cpp)
target_link_libraries(test_bed PUBLIC test_support)
target_compile_options(test_bed PRIVATE -O1)

uet_test_program(protocol bed.cpp packets.cpp story.cpp)
target_link_libraries(test_protocol PRIVATE test_bed)
uet_test(protocol test_protocol)
