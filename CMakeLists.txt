cmake_minimum_required(VERSION 3.25)
project(Sluice VERSION 0.2.0 DESCRIPTION "A durable dataflow engine" LANGUAGES CXX)

option(SLUICE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_FUZZ "Link the fuzz targets with libFuzzer" OFF)
option(SLUICE_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

add_subdirectory(flows)
add_subdirectory(config)
add_subdirectory(storage)
add_subdirectory(actors)
add_subdirectory(tools)

if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
