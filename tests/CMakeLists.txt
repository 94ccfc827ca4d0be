find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for each layer, from the files in its folder.
foreach(layer IN ITEMS flows config storage actors tools)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_tests ${sources})
  target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${layer}_tests PRIVATE sluice_${layer} sluice_modules
    spdlog::spdlog Boost::json GTest::gmock GTest::gtest_main)
  # Test code is not worth optimising, and compiles in half the time.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_precompile_headers(${layer}_tests PRIVATE ${SLUICE_COMMON_HEADERS} <gmock/gmock.h>)
  gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 240)
endforeach()

set_source_files_properties(flows/compiler_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(storage_tests PRIVATE PkgConfig::ZSTD)
target_link_libraries(actors_tests PRIVATE sluice_config CAF::core)
set_source_files_properties(actors/processors/record_plugin_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)

# The tests of examples and reference pages cover the loadable modules too, and look for them beside the program.
file(CREATE_LINK ${SLUICE_MODULE_BUILD_DIR} ${CMAKE_CURRENT_BINARY_DIR}/sluice-modules SYMBOLIC)
set_target_properties(config_tests PROPERTIES ENABLE_EXPORTS ON)
target_sources(config_tests PRIVATE $<TARGET_OBJECTS:sluice_flows>)
add_subdirectory(modules)

# For tests/support/process.hpp.
foreach(program IN ITEMS actors_tests tools_tests)
  if(TARGET ${program})
    target_compile_definitions(${program} PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice>")
    add_dependencies(${program} sluice)
  endif()
endforeach()

# Preloaded into the command, to make its disk fail.
add_library(faulty_disk MODULE support/faulty_disk.cpp)
target_include_directories(faulty_disk PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(faulty_disk PRIVATE -O0)
target_compile_definitions(tools_tests PRIVATE FAULTY_DISK_LIBRARY="$<TARGET_FILE:faulty_disk>")
add_dependencies(tools_tests faulty_disk)

# Preloaded into the command, in place of a name server.
add_library(faulty_dns MODULE support/faulty_dns.cpp)
target_link_libraries(faulty_dns PRIVATE ${CMAKE_DL_LIBS})

# Preloaded into the command, to set its clock back.
add_library(shifted_clock MODULE support/shifted_clock.cpp)

# ThreadSanitizer calls these from inside its own wrappers of the C library, where it does not see their locks.
foreach(library IN ITEMS faulty_disk faulty_dns shifted_clock)
  target_compile_options(${library} PRIVATE -fno-sanitize=thread)
endforeach()

file(GLOB flow_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  conformance/*.json processors/*.json ${PROJECT_SOURCE_DIR}/examples/*.test.json
  ${PROJECT_SOURCE_DIR}/examples/recipes/*.test.json script/*python*.json)
if(TARGET sluice_jvm_worker)
  file(GLOB script_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} script/*.json)
  list(APPEND flow_tests ${script_tests})
  list(REMOVE_DUPLICATES flow_tests)
endif()
foreach(file IN LISTS flow_tests)
  add_test(NAME ${file} COMMAND sluice test ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${file} PROPERTIES TIMEOUT 240 ENVIRONMENT TZ=UTC)
endforeach()

# Any build compiles the fuzz targets, so that they keep up with the code. Only the preset `fuzz` links them.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cpp)
foreach(file IN LISTS fuzzers)
  cmake_path(GET file STEM name)
  if(SLUICE_FUZZ)
    add_executable(${name} ${file})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${file})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE sluice_config)
endforeach()
# These modules are loaded at run time, so those who test their parsers compile them too.
set(sql_client ${PROJECT_SOURCE_DIR}/flows/modules/sql/client)
target_sources(flows_tests PRIVATE ${sql_client}/jdbc_url.cpp)
target_sources(sql_client_fuzzer PRIVATE ${sql_client}/jdbc_url.cpp ${sql_client}/sql_scanner.cpp)
set(syslog_sources line_records.cpp parser.cpp structured_data.cpp syslog_5424_reader.cpp syslog_reader.cpp)
list(TRANSFORM syslog_sources PREPEND ${PROJECT_SOURCE_DIR}/flows/modules/sockets/syslog/)
target_sources(syslog_fuzzer PRIVATE ${syslog_sources})
target_sources(framing_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/flows/modules/sockets/listen/framer.cpp)
set(mqtt_client ${PROJECT_SOURCE_DIR}/flows/modules/mqtt/client)
target_sources(mqtt_fuzzer PRIVATE ${mqtt_client}/packets.cpp ${mqtt_client}/topics.cpp)
target_link_libraries(cluster_fuzzer PRIVATE sluice_actors)
target_link_libraries(http_fuzzer PRIVATE CURL::libcurl)
target_link_libraries(stored_fuzzer PRIVATE sluice_storage PkgConfig::ZSTD)
target_link_libraries(zip_fuzzer PRIVATE PkgConfig::ARCHIVE)

# These need Debian's Python packages, which are installed for this interpreter and not for whichever is first on PATH.
add_test(NAME record_formats COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/record_formats)
set_tests_properties(record_formats PROPERTIES TIMEOUT 240 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
add_test(NAME containers COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/containers)
set_tests_properties(containers PROPERTIES TIMEOUT 240
  ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/record_formats")
if(TARGET sluice_parquet_module)
  add_test(NAME parquet COMMAND /usr/bin/python3 -B -m unittest discover
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/parquet)
  set_tests_properties(parquet PROPERTIES TIMEOUT 240
    ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/record_formats")
endif()
add_test(NAME pgp COMMAND /usr/bin/python3 -B -m unittest discover WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/pgp)
set_tests_properties(pgp PROPERTIES TIMEOUT 240 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
add_test(NAME import COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/import)
set_tests_properties(import PROPERTIES TIMEOUT 240 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
add_test(NAME files COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/files)
set_tests_properties(files PROPERTIES TIMEOUT 400 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
add_test(NAME upgrade COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/upgrade)
set_tests_properties(upgrade PROPERTIES TIMEOUT 400
  ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;FAULTY_DISK_LIBRARY=$<TARGET_FILE:faulty_disk>")
add_test(NAME docs COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/docs)
set_tests_properties(docs PROPERTIES TIMEOUT 400 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>)
add_test(NAME source COMMAND /usr/bin/python3 -B -m unittest discover
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/source)
foreach(subject IN ITEMS access changes http_client http_server limits operating ordering rest_lookup secrets siblings stopping transit_uris troubles unfinished waiting)
  add_test(NAME api.${subject} COMMAND /usr/bin/python3 -B -m unittest test_${subject}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/api)
  set_tests_properties(api.${subject} PROPERTIES TIMEOUT 400 ENVIRONMENT SLUICE=$<TARGET_FILE:sluice>
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/bin)
endforeach()
set_property(TEST api.troubles APPEND PROPERTY ENVIRONMENT SHIFTED_CLOCK_LIBRARY=$<TARGET_FILE:shifted_clock>)

# Each starts the database servers that it needs. They spend much of their time waiting, so COST has them begin first.
foreach(connector IN ITEMS amqp confluent kafka mqtt script sockets sql)
  file(GLOB connector_tests CONFIGURE_DEPENDS ${connector}/test_*.py)
  foreach(file IN LISTS connector_tests)
    cmake_path(GET file STEM name)
    string(REGEX REPLACE ^test_ ${connector}. test ${name})
    add_test(NAME ${test} COMMAND /usr/bin/python3 -B -m unittest ${name}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${connector})
    set_tests_properties(${test} PROPERTIES TIMEOUT 900 COST 100 ENVIRONMENT
      "SLUICE=$<TARGET_FILE:sluice>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/scripts:${CMAKE_CURRENT_SOURCE_DIR}/api:${CMAKE_CURRENT_SOURCE_DIR}/connectors")
  endforeach()
endforeach()
add_test(NAME sql.example COMMAND ${PROJECT_SOURCE_DIR}/examples/postgresql/run --rows 200001 --sluice $<TARGET_FILE:sluice>)
add_test(NAME kafka.example COMMAND ${PROJECT_SOURCE_DIR}/examples/kafka/run --rows 200001 --sluice $<TARGET_FILE:sluice>)
set_tests_properties(sql.example kafka.example PROPERTIES TIMEOUT 400)

# Each starts ZooKeeper and several nodes.
foreach(subject IN ITEMS kills membership outages primary sharing strangers upgrade uploads zookeeper)
  add_test(NAME cluster.${subject} COMMAND /usr/bin/python3 -B -m unittest test_${subject}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cluster)
  set_tests_properties(cluster.${subject} PROPERTIES TIMEOUT 900
    ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/cluster;FAULTY_DNS_LIBRARY=$<TARGET_FILE:faulty_dns>"
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/bin)
endforeach()
add_test(NAME cluster.example
  COMMAND ${PROJECT_SOURCE_DIR}/examples/cluster/run --lines 31001 --sluice $<TARGET_FILE:sluice>)
set_tests_properties(cluster.example PROPERTIES TIMEOUT 400)

# With SCREENSHOTS set to a directory, it leaves pictures there.
add_test(NAME page
  COMMAND ${PROJECT_SOURCE_DIR}/tools/page/in-build ${PROJECT_BINARY_DIR} node --test --test-concurrency=1 tests/page.test.js tests/cluster.test.js)
set_tests_properties(page PROPERTIES TIMEOUT 600 PROCESSORS 2
  ENVIRONMENT "SLUICE=$<TARGET_FILE:sluice>;EXAMPLES=${PROJECT_SOURCE_DIR}/examples")
