sluice_layer(flows EMBEDDED)
target_link_libraries(sluice_flows
  PUBLIC fmt::fmt
  PRIVATE spdlog::spdlog Boost::json ICU::uc ICU::i18n LibXml2::LibXml2 ZLIB::ZLIB
          PkgConfig::ARCHIVE PkgConfig::XXHASH)
target_link_libraries(sluice_flows PRIVATE BZip2::BZip2 PkgConfig::COMPRESSORS)
target_link_libraries(sluice_flows PRIVATE PkgConfig::PCRE2 ${CCTZ_LIBRARY})
target_link_libraries(sluice_flows PRIVATE CURL::libcurl OpenSSL::SSL)
target_link_libraries(sluice_flows PRIVATE SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_compile_options(sluice_flows PRIVATE -ffunction-sections)  # for cmake/start_up.ld
configure_file(${PROJECT_SOURCE_DIR}/cmake/version.hpp.in include/sluice/version.hpp @ONLY)

# A module's file <name>.cpp that defines <name>_spec() is a processor or a service.
file(GLOB_RECURSE module_files CONFIGURE_DEPENDS modules/*.cpp)
foreach(file IN LISTS module_files)
  cmake_path(GET file STEM name)
  file(STRINGS ${file} definition REGEX "^Spec ${name}_spec\\(\\)")
  if(definition)
    file(STRINGS ${file} scope REGEX "^namespace sluice" LIMIT_COUNT 1)
    string(REGEX REPLACE "^namespace ([a-z_:]+).*" "\\1" scope "${scope}")
    string(APPEND DECLARATIONS "namespace ${scope} { Spec ${name}_spec(); }\n")
    string(APPEND ADDITIONS "  catalog.add(${scope}::${name}_spec());\n")
  endif()
endforeach()
configure_file(modules/built_in.cpp.in built_in.cpp @ONLY)
target_sources(sluice_flows PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
