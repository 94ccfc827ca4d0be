pkg_check_modules(RABBITMQ IMPORTED_TARGET librabbitmq>=0.11)

sluice_module(LOADABLE
  SUMMARY "Consumes from and publishes to AMQP 0-9-1 brokers, such as RabbitMQ."
  LIBRARIES PkgConfig::RABBITMQ
  NEEDS librabbitmq-dev
  TYPES ConsumeAMQP PublishAMQP)
