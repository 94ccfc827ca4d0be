sluice_module(
  SUMMARY "Converts, updates, validates, splits and merges records, with the CSV, Avro and lookup services.")
