# Gets DuckDB's library and headers, which Debian does not have, from the npm packages of its makers. Defines the target
# DuckDB::duckdb, unless they cannot be had: a module that links it is then left out, and DUCKDB_NEEDS says why.
#
# The library is installed beside the modules, so a module that links it sets INSTALL_RPATH to $ORIGIN.
#
# Sluice uses DuckDB's C++ classes, so the headers and the library must be of exactly the same release.
set(duckdb_version 1.4.4)
set(duckdb_headers_sha256 5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed)
set(duckdb_x64_sha256 8ac460b152cd05a95065a414879bb09e40534b1fb7a80a7afe6969b6ce039029)
set(duckdb_arm64_sha256 d3a1dec3ffba3fcefa8a15480c80dc244b109cc004e3414a32fa23681e89b0c5)

set(DUCKDB_NEEDS "npm (with which SLUICE_DUCKDB=ON gets DuckDB, for x86-64 and ARM64 only)")

# Unpacks the files of an npm package that match the patterns, and sets `result` to their directory. Leaves it unset if
# npm cannot get the package.
function(sluice_unpack_npm_package result package sha256)
  string(MD5 name "${sha256};${ARGN}")
  set(directory ${PROJECT_BINARY_DIR}/duckdb/${name})
  if(NOT EXISTS ${directory}/unpacked)
    file(MAKE_DIRECTORY ${directory})
    execute_process(COMMAND ${NPM} pack ${package} --ignore-scripts --prefer-offline --loglevel error
      WORKING_DIRECTORY ${directory} TIMEOUT 600 RESULT_VARIABLE status
      OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE errors)
    if(NOT status EQUAL 0)
      message(WARNING "npm cannot get ${package} (${status}):\n${errors}")
      return()
    endif()
    file(SHA256 ${directory}/${archive} found)
    if(NOT found STREQUAL sha256)
      message(FATAL_ERROR "The SHA-256 digest of ${package} is ${found}, and must be ${sha256}")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${directory}/${archive} DESTINATION ${directory} PATTERNS ${ARGN})
    file(REMOVE ${directory}/${archive})
    file(TOUCH ${directory}/unpacked)
  endif()
  set(${result} ${directory}/package PARENT_SCOPE)
endfunction()

function(sluice_find_duckdb)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(architecture x64)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(architecture arm64)
  endif()
  find_program(NPM npm)
  if(NOT NPM OR NOT architecture)
    return()
  endif()

  sluice_unpack_npm_package(binaries @duckdb/node-bindings-linux-${architecture}@${duckdb_version}-r.1
    ${duckdb_${architecture}_sha256} package/libduckdb.so package/LICENSE)
  if(NOT binaries)
    return()
  endif()
  set(includes src/include extension/parquet/include third_party/fastpforlib third_party/parquet third_party/thrift)
  list(TRANSFORM includes PREPEND package/src/duckdb/ OUTPUT_VARIABLE patterns)
  sluice_unpack_npm_package(sources duckdb@${duckdb_version} ${duckdb_headers_sha256} ${patterns})
  if(NOT sources)
    return()
  endif()

  list(TRANSFORM includes PREPEND ${sources}/src/duckdb/)
  add_library(DuckDB::duckdb SHARED IMPORTED)
  set_target_properties(DuckDB::duckdb PROPERTIES
    IMPORTED_LOCATION ${binaries}/libduckdb.so INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  if(SLUICE_INSTALL)
    install(FILES ${binaries}/libduckdb.so DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice-modules)
    install(FILES ${binaries}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/sluice RENAME LICENSE.duckdb)
  endif()
endfunction()

if(SLUICE_DUCKDB)
  sluice_find_duckdb()
endif()
