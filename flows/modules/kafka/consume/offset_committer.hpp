#pragma once

// Sends offsets to the group, one request at a time, and again after a failure.

#include <chrono>
#include <optional>
#include <string>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/modules/kafka/consume/offsets.hpp>

namespace sluice::kafka_module {

/// Not thread-safe.
class OffsetCommitter {
 public:
  using Clock = std::chrono::steady_clock;

  /// They replace any that wait for the same partitions.
  void add(const GroupOffsets& offsets);

  /// For partitions that this member no longer has: nothing more is sent for what was added.
  void forget();

  /// Sends what waits, unless a request is under way or the last was too recent. Returns when to call again, if that
  /// does not depend on an answer.
  std::optional<Clock::time_point> send_if_due(rd_kafka_t* client, bool is_urgent);

  /// For librdkafka's `offset_commit_cb`.
  void on_answer(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t* partitions);

  bool is_all_committed() const { return waiting_.empty() && sent_.empty(); }

  /// Why the last few commits have failed, or the empty text.
  std::string problem() const;

 private:
  GroupOffsets waiting_;
  GroupOffsets sent_;
  bool awaits_answer_ = false;
  Clock::time_point sent_at_;
  int failures_ = 0;  ///< in a row
  rd_kafka_resp_err_t last_failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace sluice::kafka_module
