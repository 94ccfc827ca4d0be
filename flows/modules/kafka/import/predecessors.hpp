#pragma once

// The Kafka processors of NiFi 1 and of Cloudera's NiFi, which the importer replaces by ConsumeKafka and PublishKafka.

#include <vector>

#include <sluice/flows/sdk/nifi_mapping.hpp>

namespace sluice::kafka_module::importing {

std::vector<NifiPredecessor> consumer_predecessors();
std::vector<NifiPredecessor> publisher_predecessors();

}  // namespace sluice::kafka_module::importing
