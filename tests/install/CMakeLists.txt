add_test(NAME installed COMMAND /usr/bin/python3 -B -m unittest discover WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(installed PROPERTIES TIMEOUT 600 RESOURCE_LOCK install_manifest ENVIRONMENT
  "SLUICE_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")

if(PROJECT_IS_TOP_LEVEL AND EXISTS /etc/debian_version AND NOT CMAKE_CXX_FLAGS MATCHES sanitize)
  add_test(NAME package COMMAND ${PROJECT_SOURCE_DIR}/tools/check-release deb ${PROJECT_BINARY_DIR})
  set_tests_properties(package PROPERTIES TIMEOUT 600 RESOURCE_LOCK install_manifest)
endif()

# Never built: it gives tools/lint the commands that compile the examples.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/*.cpp fetching/*.cpp)
add_library(linted_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(linted_examples PRIVATE Sluice::caf spdlog::spdlog)
