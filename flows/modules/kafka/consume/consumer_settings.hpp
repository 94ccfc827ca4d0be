#pragma once

// ConsumeKafka's properties, as its parts need them.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/modules/kafka/consume/subscription.hpp>

namespace sluice::kafka_module {

enum class OffsetReset { earliest, latest, none };

struct ConsumerSettings {
  std::shared_ptr<const ConnectionService> connection;
  std::string group;
  Subscription subscription;
  OffsetReset offset_reset = OffsetReset::latest;
  bool commits_offsets = true;
  Duration max_uncommitted_time{};
  std::uint64_t max_uncommitted_bytes = 0;

  /// A question that fails is asked again, so it is better to report the outage early than to wait long for an answer.
  Duration query_limit() const {
    return std::min<Duration>(connection->settings().client_timeout, std::chrono::seconds(10));
  }
};

}  // namespace sluice::kafka_module
