# A project of its own, which `tools/check-release fetch` builds.
cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(Sluice GIT_REPOSITORY ${SLUICE_URL} GIT_TAG ${SLUICE_COMMIT})
FetchContent_MakeAvailable(Sluice)

add_executable(run_once run_once.cpp)
target_link_libraries(run_once PRIVATE Sluice::sluice)
