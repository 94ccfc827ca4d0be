pkg_check_modules(MOSQUITTO IMPORTED_TARGET libmosquitto>=2.0)

sluice_module(LOADABLE
  SUMMARY "Consumes from and publishes to MQTT brokers."
  LIBRARIES PkgConfig::MOSQUITTO OpenSSL::SSL)
