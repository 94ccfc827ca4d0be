# Compiles CAF with this build's flags. ThreadSanitizer cannot see the atomic operations inside Debian's build of it,
# and would report every message between two actors as a race.
foreach(part IN ITEMS core io)
  # As one translation unit it compiles much faster. Several of its files define the macro F.
  file(GLOB_RECURSE sources ${SLUICE_CAF_SOURCE}/libcaf_${part}/src/*.cpp)
  # This file and another have private functions of one name.
  file(GLOB separate ${SLUICE_CAF_SOURCE}/libcaf_${part}/src/io/network/native_socket.cpp)
  list(REMOVE_ITEM sources ${separate} "")
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n#undef F\n")
  string(JOIN "" text ${sources})
  file(CONFIGURE OUTPUT caf_${part}.cpp CONTENT "${text}" @ONLY)
  add_library(caf_${part} SHARED ${PROJECT_BINARY_DIR}/caf_${part}.cpp ${separate})
  add_library(CAF::${part} ALIAS caf_${part})
  # With Debian's file names, so that LD_LIBRARY_PATH can make programs that the tests install and build use it too.
  set_target_properties(caf_${part} PROPERTIES
    CXX_STANDARD 17 SOVERSION 0.17.6 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/caf)
  target_compile_options(caf_${part} PRIVATE -w)
endforeach()
target_link_libraries(caf_io PUBLIC caf_core)
# After a failed write, CAF passes on a variable that it has not set, and Clang would compile that branch to a crash.
target_compile_options(caf_io PRIVATE -ftrivial-auto-var-init=zero)
