uet_test_program(unit)
uet_test(unit test_unit "--test-case-exclude=vectors:*")
uet_test(vectors test_unit "--test-case=vectors:*")
