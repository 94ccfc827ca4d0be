sluice_layer(flows EMBEDDED)
target_link_libraries(sluice_flows
  PUBLIC fmt::fmt
  PRIVATE spdlog::spdlog Boost::json ICU::uc ICU::i18n LibXml2::LibXml2 ZLIB::ZLIB
          PkgConfig::ARCHIVE PkgConfig::XXHASH)
target_link_libraries(sluice_flows PRIVATE BZip2::BZip2 PkgConfig::COMPRESSORS PkgConfig::HASHES)
target_link_libraries(sluice_flows PRIVATE PkgConfig::PCRE2 ${CCTZ_LIBRARY})
target_link_libraries(sluice_flows PRIVATE CURL::libcurl OpenSSL::SSL)
target_link_libraries(sluice_flows PRIVATE SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_compile_options(sluice_flows PRIVATE -ffunction-sections)  # for cmake/start_up.ld
configure_file(${PROJECT_SOURCE_DIR}/cmake/version.hpp.in include/sluice/version.hpp @ONLY)

# A file processors/<family>/<name>.cpp with no header of its own is a processor, and defines <name>_spec(). The same
# goes for services.
file(GLOB processor_files CONFIGURE_DEPENDS processors/*/*.cpp services/*/*.cpp)
foreach(file IN LISTS processor_files)
  cmake_path(GET file STEM name)
  cmake_path(REPLACE_EXTENSION file .hpp OUTPUT_VARIABLE header)
  if(NOT EXISTS ${header})
    string(APPEND DECLARATIONS "Spec ${name}_spec();\n")
    string(APPEND ADDITIONS "  catalog.add(${name}_spec());\n")
  endif()
endforeach()
configure_file(processors/built_in.cpp.in built_in.cpp @ONLY)
target_sources(sluice_flows PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
