sluice_module(
  SUMMARY "Merges flowfiles, unpacks archives, compresses content, and reads and splits Excel workbooks."
  LIBRARIES LibXml2::LibXml2 PkgConfig::ARCHIVE ZLIB::ZLIB)
