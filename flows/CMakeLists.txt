sluice_layer(flows EMBEDDED EXCEPT modules/)
target_link_libraries(sluice_flows
  PUBLIC fmt::fmt
  PRIVATE spdlog::spdlog Boost::json ICU::uc ICU::i18n LibXml2::LibXml2 ZLIB::ZLIB
          PkgConfig::ARCHIVE PkgConfig::XXHASH)
target_link_libraries(sluice_flows PRIVATE BZip2::BZip2 PkgConfig::COMPRESSORS)
target_link_libraries(sluice_flows PRIVATE PkgConfig::PCRE2 ${CCTZ_LIBRARY})
target_link_libraries(sluice_flows PRIVATE CURL::libcurl OpenSSL::SSL)
target_link_libraries(sluice_flows PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(sluice_flows PRIVATE -ffunction-sections)  # for cmake/start_up.ld
configure_file(${PROJECT_SOURCE_DIR}/cmake/version.hpp.in include/sluice/version.hpp @ONLY)

add_subdirectory(modules)
