#pragma once

// The kind of service that ConsumeKafka and PublishKafka name as `Kafka Connection Service`.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/sdk/service.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::kafka_module {

/// Knows where a cluster is and how to sign in to it. It holds no connection: each task makes a Client of its own from
/// config(). Thread-safe.
class ConnectionService : public Service {
 public:
  static constexpr const char* kind = "Kafka connection";

  struct Settings {
    Duration client_timeout{};       ///< `Client Timeout`: for one operation, such as a commit
    Duration metadata_wait{};        ///< `Max Metadata Wait Time`: for a topic's partitions, or room in the send buffer
    Duration acknowledgment_wait{};  ///< `Acknowledgment Wait Time`: for the brokers' answer to what was sent
    std::size_t max_poll_records = 0;
    bool reads_committed = true;  ///< `Transaction Isolation Level`, which config() has set for a consumer
  };

  /// The required property by which a processor names the service.
  static constexpr const char* property_name = "Kafka Connection Service";
  static PropertySpec property() {
    return {.name = property_name,
            .summary = "The brokers, and how to sign in to them.",
            .type = PropertyType::service,
            .required = true,
            .service = kind};
  }

  virtual const Settings& settings() const = 0;

  /// The brokers, TLS, SASL, time limits, bounded buffers and the user's dynamic properties. Besides:
  ///
  /// - A consumer has `isolation.level`, and neither stores nor commits offsets by itself. The caller adds `group.id`
  ///   and `auto.offset.reset`.
  /// - A producer places keys as Java's client does, and is idempotent by default. The caller adds `acks`,
  ///   `compression.type` and `transactional.id`.
  ///
  /// Use ClientConfig::set_default() for what the user may override. It reads key files, so do not call it in a
  /// processor's constructor. Throws Outage if they cannot be read, or in a flow test in which the service is not live.
  virtual ClientConfig config(ClientKind client) const = 0;

  /// For provenance: `kafka://first-broker:9092/topic`, or `kafkas://` with TLS.
  virtual std::string transit_uri(std::string_view topic) const = 0;
};

}  // namespace sluice::kafka_module
