cmake_minimum_required(VERSION 3.25)
project(SluiceEmbedded LANGUAGES CXX)

find_package(Sluice 0.3 REQUIRED OPTIONAL_COMPONENTS caf)

add_executable(simplest simplest.cpp)
target_link_libraries(simplest PRIVATE Sluice::sluice)

if(TARGET Sluice::caf)
  find_package(spdlog REQUIRED)
  add_executable(with_actor with_actor.cpp)
  target_link_libraries(with_actor PRIVATE Sluice::caf spdlog::spdlog)
endif()
