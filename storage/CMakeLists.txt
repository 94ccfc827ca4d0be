sluice_layer(storage EMBEDDED)
target_link_libraries(sluice_storage PUBLIC sluice_flows PRIVATE PkgConfig::LMDB PkgConfig::LZ4 PkgConfig::XXHASH PkgConfig::ZSTD)
