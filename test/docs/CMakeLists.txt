uet_test(docs ${python} "${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py" $<TARGET_FILE:tutorial>)
