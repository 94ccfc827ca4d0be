# Precompiling these saves a quarter of the build's time. tools/lint precompiles them too, for Clang.
set(SLUICE_COMMON_HEADERS
  <algorithm> <array> <atomic> <charconv> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <set> <span> <stop_token> <string> <string_view> <unordered_map> <variant> <vector> <fmt/format.h>)
if(SLUICE_LINT)
  list(JOIN SLUICE_COMMON_HEADERS "\n#include " includes)
  file(CONFIGURE OUTPUT common_headers.hpp CONTENT "#include ${includes}\n")
  file(CONFIGURE OUTPUT common_test_headers.hpp CONTENT "#include ${includes}\n#include <gmock/gmock.h>\n")
endif()

# For code that goes into both the command and libsluice.so, from the same objects. The other two settings let calls
# within it be inlined and direct, as they are in a program.
function(sluice_embed target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# This target has no code. It precompiles the headers once for the modules and for the layers with the same options.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(sluice_precompiled STATIC ${PROJECT_BINARY_DIR}/precompiled.cpp)
  sluice_embed(sluice_precompiled)
  target_link_libraries(sluice_precompiled PRIVATE fmt::fmt)
  target_precompile_headers(sluice_precompiled PRIVATE ${SLUICE_COMMON_HEADERS})
endif()

function(sluice_share_precompiled_headers target)
  if(TARGET sluice_precompiled)
    target_precompile_headers(${target} REUSE_FROM sluice_precompiled)
  endif()
endfunction()

# Makes the current folder the library sluice_<name>, from every source file whose path does not start with EXCEPT.
# With EMBEDDED, it is also a part of libsluice.so. COLD is for code that no flowfile passes through: it is optimised
# for size, since most of an idle process's resident memory is code.
#
# Each layer has an include directory of its own that holds one link, sluice/<name>. So headers are spelled
# <sluice/name/...>, and including a layer that the target does not link against fails to compile.
function(sluice_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "EMBEDDED;COLD" EXCEPT "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(layer_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${layer_EXCEPT}")
  endif()
  add_library(sluice_${name} STATIC ${sources})
  if(layer_EMBEDDED)
    sluice_embed(sluice_${name})
  endif()
  if(layer_COLD)
    target_compile_options(sluice_${name} PRIVATE "$<$<CONFIG:Release>:${SLUICE_SIZE_OPTIONS}>")
    target_precompile_headers(sluice_${name} PRIVATE ${SLUICE_COMMON_HEADERS})
  else()
    sluice_share_precompiled_headers(sluice_${name})
  endif()

  set(include_dir ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${include_dir}/sluice)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/sluice/${name} SYMBOLIC)
  target_include_directories(sluice_${name} PUBLIC ${include_dir})
endfunction()
