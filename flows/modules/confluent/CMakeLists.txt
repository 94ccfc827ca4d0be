sluice_module(LOADABLE
  SUMMARY "Finds schemas in a Confluent Schema Registry, and reads and writes references to them.")
