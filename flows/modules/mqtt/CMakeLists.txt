sluice_module(LOADABLE
  SUMMARY "Consumes from and publishes to MQTT brokers.")
