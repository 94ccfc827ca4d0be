# An application that runs a flow file once, against an installed Sluice.
cmake_minimum_required(VERSION 3.25)
project(Finding LANGUAGES CXX)

find_package(Sluice REQUIRED)

add_executable(run_once ../fetching/run_once.cpp)
target_link_libraries(run_once PRIVATE Sluice::sluice)
