find_package(CLI11 REQUIRED)

sluice_layer(tools COLD EXCEPT cli/main.cpp)
target_link_libraries(sluice_tools
  PUBLIC sluice_actors sluice_config
  PRIVATE spdlog::spdlog Boost::headers CLI11::CLI11 OpenSSL::SSL)

if(SLUICE_PAGE)
  include(page/page.cmake)
  add_dependencies(sluice_tools page)
else()
  set(PAGE_FILES ${CMAKE_CURRENT_BINARY_DIR}/index.html)
  file(CONFIGURE OUTPUT ${PAGE_FILES} CONTENT
    "<!doctype html><title>Sluice</title><p>This Sluice was built with SLUICE_PAGE off, and serves only its API.\n")
endif()

# The assembler puts these files into the program.
set(assets ${CMAKE_CURRENT_SOURCE_DIR}/api/openapi.json ${PAGE_FILES})
foreach(file IN LISTS assets)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER sluice_asset_${name} symbol)
  string(APPEND ASSET_DATA
    "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${file}\"\n${symbol}_end: .popsection)\");\n"
    "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
  string(APPEND ASSET_LOOKUP "  if (name == \"${name}\") return {${symbol}, ${symbol}_end};\n")
endforeach()
configure_file(api/assets.cpp.in assets.cpp @ONLY)
target_sources(sluice_tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/assets.cpp PROPERTIES OBJECT_DEPENDS "${assets}")

add_executable(sluice cli/main.cpp)
target_link_libraries(sluice PRIVATE sluice_tools)
target_compile_options(sluice PRIVATE "$<$<CONFIG:Release>:${SLUICE_SIZE_OPTIONS}>")
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Modules and plugins call the command's own copy of Sluice, so it has all of flows/, whether or not it uses it itself.
target_sources(sluice PRIVATE $<TARGET_OBJECTS:sluice_flows>)
target_link_options(sluice PRIVATE LINKER:--dynamic-list=${PROJECT_BINARY_DIR}/exports.list)
# These make an idle process smaller.
include(CheckLinkerFlag)
foreach(flag IN ITEMS -z,pack-relative-relocs -T,${PROJECT_SOURCE_DIR}/cmake/start_up.ld)
  string(MAKE_C_IDENTIFIER SLUICE_LINKER_TAKES${flag} is_taken)
  check_linker_flag(CXX LINKER:--fatal-warnings,${flag} ${is_taken})
  if(${is_taken})
    target_link_options(sluice PRIVATE LINKER:${flag})
  endif()
endforeach()

# For cmake/install.cmake.
add_custom_command(OUTPUT sluice.1.gz sluice.bash sluice.zsh
  COMMAND sluice manual > sluice.1
  COMMAND gzip --best --no-name --force sluice.1
  COMMAND sluice completion bash > sluice.bash
  COMMAND sluice completion zsh > sluice.zsh
  DEPENDS sluice)
add_custom_target(sluice_usage ALL DEPENDS sluice.1.gz sluice.bash sluice.zsh)
