uet_process_test(interop test_interop.py)
