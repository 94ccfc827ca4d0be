#pragma once

// One task of ConsumeKafka between its start and its stop. It joins the parts:
//
//     TopicMonitor     which topics there are, and where they end       a thread of its own
//     GroupMember      which partitions are this task's; the commits    a thread of its own
//     PartitionReader  the positions in those, and their messages       the task's thread
//     MessageOutput    the flowfiles                                    the task's thread

#include <cstddef>
#include <memory>

#include <sluice/flows/modules/kafka/consume/output/message_output.hpp>
#include <sluice/flows/modules/kafka/consume/partition_reader.hpp>
#include <sluice/flows/modules/kafka/consume/topic_monitor.hpp>

namespace sluice::kafka_module {

/// It must be owned by a shared_ptr. Not thread-safe.
class Consumer : public std::enable_shared_from_this<Consumer> {
 public:
  /// Connects in the background. The settings and the output must outlive it.
  Consumer(const ConsumerSettings& settings, MessageOutput& output, Step& step);

  Source::Next poll(Step& step);

  Troubles troubles(const Step& step) const;
  GroupMember::Status membership() const { return member_.status(); }

  /// Follows the Step::after_commit() actions of the last poll. Throws Outage if the group lacks the last offsets.
  void leave();

 private:
  Source::Next follow_topics(const std::shared_ptr<const TopicList>& topics, Step& step);
  void adopt(const std::shared_ptr<const Assignment>& assignment, Step& step);
  std::size_t take(PartitionReader& reader, Step& step);
  void abort_poll();
  void throw_if_down(const TopicMonitor::Status& status, bool is_pass);

  const ConsumerSettings& settings_;
  MessageOutput& output_;
  MemberRecord record_;
  const ClientConfig config_;

  Wakeup wakeup_;
  LagTable lags_;
  Losses losses_;
  Fetcher fetcher_;
  GroupMember member_;
  TopicMonitor monitor_;

  std::shared_ptr<const TopicList> topics_;       ///< those that it follows
  std::shared_ptr<const Assignment> assignment_;  ///< the reader's
  std::unique_ptr<PartitionReader> reader_;
  bool has_had_assignment_ = false;
  bool has_more_ = false;  ///< the last poll has left messages in the fetcher
};

}  // namespace sluice::kafka_module
