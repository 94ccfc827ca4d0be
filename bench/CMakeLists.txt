find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# Every scenario once, on a file of two chunks: the counts are checked, and the times are not.
add_test(NAME bench.every_scenario_counts_right_at_a_small_scale
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run --runs 1 --scale 0.007001 --json
    --sluice $<TARGET_FILE:sluice> --directory ${CMAKE_CURRENT_BINARY_DIR})

# This interpreter has the clients of the brokers.
add_test(NAME bench.harness
  COMMAND /usr/bin/python3 -B -m unittest discover --start-directory ${PROJECT_SOURCE_DIR}/tests/bench
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(bench.harness PROPERTIES COST 100 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
