#pragma once

// One task's membership of its consumer group. It has a client and a thread of its own and fetches no messages, so it
// stays in the group, and takes part in rebalances, however long back pressure or a schedule keeps the task from
// polling.
//
// Every rebalance takes all partitions away first, as Kafka's eager protocol does. Its steps are:
//
// 1. hold() gives no assignment any more, and the member waits for the release() of every earlier hold. So all that the
//    task has taken is synced.
// 2. It commits those offsets, and only then tells the group that it has let go.
// 3. With its new partitions, it reads the group's offsets, and marks those that have no mark (see positions.hpp).
// 4. hold() gives the new assignment.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/consume/lag_table.hpp>
#include <sluice/flows/modules/kafka/consume/offset_committer.hpp>
#include <sluice/flows/modules/kafka/consume/wakeup.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::kafka_module {

/// A member's partitions, and the group's offsets for them when it got them.
struct Assignment {
  std::vector<TopicPartition> partitions;
  GroupOffsets offsets;
};

/// Its methods are for the task's thread. Its destructor does not leave the group.
class GroupMember {
 public:
  /// What the references point to must outlive the member.
  struct Context {
    LagTable& lags;
    Wakeup& on_change;  ///< of the assignment or of status()
    bool commits_offsets;
    Uuid seed;  ///< random, for marks
    Duration query_limit;
    Duration join_limit;  ///< a rebalance that takes longer is an outage
  };

  struct Status {
    std::string outage;
    std::string commit_problem;
    bool is_broken = false;  ///< it must be replaced
    bool is_fenced = false;  ///< it is broken because another process has joined with its `group.instance.id`

    bool operator==(const Status&) const = default;
  };

  GroupMember(const ClientConfig& config, Context context);

  Client& client() { return client_; }

  /// Joins the group, or changes its topics.
  void subscribe(std::vector<std::string> topics);

  /// Leaves and joins again, which makes the group assign all partitions anew.
  void rejoin();

  /// Null during a rebalance, and otherwise the same object until the next. The member then keeps those partitions
  /// until release(), unless the group takes it for dead.
  std::shared_ptr<const Assignment> hold();

  /// `synced` goes to the group.
  void release(const GroupOffsets& synced);

  bool is_held() const;
  bool is_rebalancing() const;
  Status status() const;

  /// Commits and leaves, so that the other members take over at once. It must not be held, and is of no further use.
  /// Throws Outage if the offsets are not committed within `limit`.
  void leave(Duration limit);

 private:
  using Clock = OffsetCommitter::Clock;

  /// What librdkafka waits for an answer to.
  struct Rebalance {
    bool is_assignment;
    std::vector<TopicPartition> partitions;  ///< that it has afterwards
    std::optional<Clock::time_point> commit_deadline;
  };

  /// What the two threads share.
  struct Shared {
    std::shared_ptr<const Assignment> assignment;
    std::size_t holds = 0;
    GroupOffsets synced;
    std::vector<std::string> topics;
    bool must_subscribe = false;
    bool must_leave_first = false;
    Status status;
  };

  void run(const std::stop_token& stop);
  void wake() const;
  void serve_until(Clock::time_point latest);
  void on_rebalance(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t* partitions);
  void follow_subscription();
  void answer_rebalance(Rebalance& rebalance);
  void prepare_assignment(const std::stop_token& stop);
  void publish_assignment();
  void publish_status();
  bool has_member_id() const;

  const Context context_;
  mutable std::mutex mutex_;
  Shared shared_;

  // For the member's thread, and for leave() once that has ended.
  OffsetCommitter committer_;
  std::vector<std::string> subscribed_;
  std::vector<TopicPartition> owned_;
  std::optional<Rebalance> rebalance_;
  std::optional<Clock::time_point> joining_since_;
  bool needs_assignment_ = false;          ///< it has joined, and must read the group's offsets
  std::optional<Assignment> unpublished_;  ///< until its marks are committed
  std::uint64_t marks_ = 0;
  std::string problem_;  ///< why it has no assignment

  Client client_;
  QueueHandle queue_;
  std::jthread thread_;
};

}  // namespace sluice::kafka_module
