cmake_minimum_required(VERSION 3.25)
project(SluicePlugin LANGUAGES CXX)

find_package(Sluice 0.3 REQUIRED)

add_library(check_luhn MODULE check_luhn.cpp)
target_link_libraries(check_luhn PRIVATE Sluice::plugin)
set_target_properties(check_luhn PROPERTIES PREFIX "")
