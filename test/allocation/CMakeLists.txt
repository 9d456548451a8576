uet_test_program(allocation)
uet_test(allocation test_allocation)
