# Loadable modules for test_modules.py. They are built where the command does not look unless it is told to.
set(SLUICE_MODULE_BUILD_DIR ${CMAKE_CURRENT_BINARY_DIR}/built)
set(SLUICE_INSTALL_MODULES OFF)
add_subdirectory(probe)
sluice_add_module(absent SOURCES absent.cpp DIRECTORY ${SLUICE_MODULE_BUILD_DIR}
  SUMMARY "Needs a \"client\"." LIBRARIES Absent::client NEEDS libabsent-dev TYPES PublishAbsent ConsumeAbsent)

add_test(NAME modules COMMAND /usr/bin/python3 -B -m unittest discover WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(modules PROPERTIES TIMEOUT 240
  ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;BUILT_MODULES=${SLUICE_MODULE_BUILD_DIR}")
