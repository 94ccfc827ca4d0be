# Precompiling these saves a quarter of the build's time. tools/lint goes without, so a missing #include still shows.
set(SLUICE_COMMON_HEADERS
  <algorithm> <array> <atomic> <charconv> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <set> <span> <stop_token> <string> <string_view> <unordered_map> <variant> <vector> <fmt/format.h>)

# Makes the current folder the library sluice_<name>, from every source file in it except those listed after EXCEPT.
# With EMBEDDED, it is also a part of libsluice.so. COLD is for code that no flowfile passes through: it is optimised
# for size, since most of an idle process's resident memory is code.
#
# Each layer has an include directory of its own that holds one link, sluice/<name>. So headers are spelled
# <sluice/name/...>, and including a layer that the target does not link against fails to compile.
function(sluice_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "EMBEDDED;COLD" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${layer_EXCEPT} "")
  add_library(sluice_${name} STATIC ${sources})
  if(layer_EMBEDDED)
    # The same objects go into the command and the shared library. The other two settings let calls among them be
    # inlined and direct, as they are in a program.
    set_target_properties(sluice_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
    target_compile_options(sluice_${name} PRIVATE -fno-semantic-interposition)
  endif()
  if(layer_COLD)
    target_compile_options(sluice_${name} PRIVATE "$<$<CONFIG:Release>:${SLUICE_SIZE_OPTIONS}>")
  endif()
  target_precompile_headers(sluice_${name} PRIVATE ${SLUICE_COMMON_HEADERS})

  set(include_dir ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${include_dir}/sluice)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/sluice/${name} SYMBOLIC)
  target_include_directories(sluice_${name} PUBLIC ${include_dir})
endfunction()
