#pragma once

// NiFi 1 had a set of processors for each version of Kafka's Java client. From 0.9 on they share their property keys.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/nifi_conversion.hpp>

namespace sluice::kafka_module::importing {

/// The version of the Java client, in order.
enum class Generation { v0_8, v0_9, v0_10, v0_11, v1, v2, cloudera };

struct OldType {
  std::string name;  ///< for NifiPredecessor::type
  Generation generation;
  bool has_records = false;
};

/// Those from 0.9 on whose names start with `stem`, which is `ConsumeKafka` or `PublishKafka`.
std::vector<OldType> old_types(const std::string& stem);

/// A demarcator of GetKafka or an early PutKafka, with `\n`, `\r` and `\t` as the characters that they stand for.
/// Unchanged if it has none of them.
std::string unescaped_demarcator(NifiConversion& old, const std::string& demarcator);

}  // namespace sluice::kafka_module::importing
