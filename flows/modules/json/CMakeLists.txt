sluice_module(
  SUMMARY "Extracts from, splits and transforms JSON, and reads and writes records as JSON.")
