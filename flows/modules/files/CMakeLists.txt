sluice_module(
  SUMMARY "Reads, lists, tails and writes local files."
  LIBRARIES PkgConfig::ARCHIVE)
