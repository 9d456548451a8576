uet_test_program(threads)
# g++ sees a mismatch when it inlines only one of the operators of Asio's coroutine frames.
target_compile_options(test_threads PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
uet_test(threads test_threads)
