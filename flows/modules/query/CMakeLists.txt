sluice_module(
  SUMMARY "Runs SQL on the records of a flowfile."
  LIBRARIES SQLite::SQLite3)
