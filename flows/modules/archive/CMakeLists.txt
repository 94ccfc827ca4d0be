sluice_module(
  SUMMARY "Merges flowfiles, unpacks archives, and compresses content."
  LIBRARIES PkgConfig::ARCHIVE ZLIB::ZLIB)
