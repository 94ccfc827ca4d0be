sluice_module(
  SUMMARY "Routes, splits, edits and logs flowfiles, waits for signals, and runs programs."
  LIBRARIES Boost::json ICU::uc LibXml2::LibXml2)
