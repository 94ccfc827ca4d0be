pkg_check_modules(RDKAFKA IMPORTED_TARGET rdkafka>=2.0)

sluice_module(LOADABLE
  SUMMARY "Consumes from and publishes to Apache Kafka."
  LIBRARIES PkgConfig::RDKAFKA
  NEEDS librdkafka-dev
  TYPES ConsumeKafka Kafka3ConnectionService PublishKafka)
