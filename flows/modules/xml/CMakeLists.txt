sluice_module(
  SUMMARY "Extracts from and splits XML, and reads and writes records as XML."
  LIBRARIES ICU::uc LibXml2::LibXml2)
