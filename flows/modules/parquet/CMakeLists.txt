sluice_module(LOADABLE
  SUMMARY "Reads and writes records as Apache Parquet."
  EXCEPT decoder
  LIBRARIES DuckDB::duckdb
  NEEDS "${DUCKDB_NEEDS}"
  TYPES ParquetReader ParquetRecordSetWriter)
if(NOT TARGET sluice_parquet_module)
  return()
endif()

# The program that decodes pages for the reader: see channel.hpp.
file(GLOB decoder_sources CONFIGURE_DEPENDS decoder/*.cpp)
add_executable(sluice_parquet_decoder ${decoder_sources} channel.cpp duckdb_instance.cpp metadata.cpp)
target_link_libraries(sluice_parquet_decoder PRIVATE sluice_flows DuckDB::duckdb ZLIB::ZLIB)
target_link_options(sluice_parquet_decoder PRIVATE LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(sluice_parquet_decoder PROPERTIES
  OUTPUT_NAME parquet-decoder RUNTIME_OUTPUT_DIRECTORY $<1:${SLUICE_MODULE_BUILD_DIR}>)
add_dependencies(sluice_parquet_module sluice_parquet_decoder)

set_target_properties(sluice_parquet_module sluice_parquet_decoder PROPERTIES INSTALL_RPATH $ORIGIN)
if(SLUICE_INSTALL)
  install(TARGETS sluice_parquet_decoder DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice-modules)
endif()
