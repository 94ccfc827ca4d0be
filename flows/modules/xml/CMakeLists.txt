sluice_module(
  SUMMARY "Extracts from, splits and validates XML, and reads and writes records as XML."
  LIBRARIES ICU::uc LibXml2::LibXml2)
