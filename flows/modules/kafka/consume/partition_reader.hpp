#pragma once

// Reads a task's assigned partitions, each in order and from the right offset, and keeps their positions.
// partition_reader.cpp has the usual course, and partition_reader_offsets.cpp decides where a partition starts, and
// what happens if that offset does not exist.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/consume/consumer_settings.hpp>
#include <sluice/flows/modules/kafka/consume/fetcher.hpp>
#include <sluice/flows/modules/kafka/consume/group_member.hpp>
#include <sluice/flows/modules/kafka/consume/positions.hpp>

namespace sluice::kafka_module {

/// It lasts for one Assignment. Not thread-safe.
class PartitionReader {
 public:
  /// What the references point to must outlive the reader.
  struct Context {
    const ConsumerSettings& settings;
    const Client& group_client;  ///< for questions, which would wait behind a fetch on the fetcher's connections
    Fetcher& fetcher;
    LagTable& lags;
    Losses& losses;
    PositionStore store;
  };

  /// Finds where each partition starts. It changes nothing in the state. Throws Outage or Stopped.
  PartitionReader(Context context, const Assignment& assignment, Step& step);
  ~PartitionReader();

  /// The next message to take, or null if none has been fetched. It counts as taken. Messages must live until the next
  /// call of note_sent().
  MessageHandle next(Step& step);

  /// Says that the messages that next() has given so far are about to be destroyed.
  void note_sent();

  /// Puts the positions that have changed into the state, and returns their offsets.
  GroupOffsets save(Step& step);

  /// Call this when a poll begins. If the poll is undone, rewind() goes back to here.
  void keep();
  void rewind();

  /// A pass ends when every partition has reached the end that it had at begin_pass().
  void begin_pass(Step& step);
  bool is_in_pass() const { return is_in_pass_; }
  bool end_pass_if_done();

  void add_troubles(Troubles& troubles) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// What a failed poll takes back.
  struct Progress {
    Position position;
    bool is_saved = false;
    /// The fetch starts at Position::last, to see that this is still the same topic. Nothing is saved until then.
    bool is_unverified = false;

    std::int64_t fetch_start() const {
      return is_unverified && position.last ? position.last->offset : position.offset.next;
    }
  };

  struct Cursor {
    Progress now;
    Progress kept;
    std::optional<std::int64_t> group_offset;  ///< at the assignment
    const rd_kafka_message_t* last_taken = nullptr;
    bool is_fetching = false;
    bool has_answered = false;     ///< a fetch has brought anything, if only an error
    Clock::time_point not_before;  ///< of the next fetch, after an error
    std::int64_t pass_end = 0;
    std::string problem;  ///< why it does not move
  };
  using Entry = std::pair<const TopicPartition, Cursor>;

  Entry* find(const rd_kafka_message_t& message);
  void start_fetching();
  void interrupt(Entry& entry);
  void suspend(Entry& entry, Clock::time_point until, std::string problem);
  bool accept(Entry& entry, const rd_kafka_message_t& message, Step& step);
  void handle_error(Entry& entry, const rd_kafka_message_t& error, Step& step);

  BrokerQueries queries(const Step& step) const;
  std::optional<Progress> known_start(const TopicPartition& partition, const GroupOffset* group, Step& step) const;
  void start_without_offset(const std::vector<TopicPartition>& partitions, Step& step);
  void move_to(Entry& entry, GroupOffset offset);
  void restart_at(Entry& entry, std::int64_t offset, Step& step);
  bool stops_for(Entry& entry, const std::string& reason);
  void handle_new_topic(Entry& entry, Step& step);
  void handle_out_of_range(Entry& entry, Step& step);

  const Context context_;
  std::map<TopicPartition, Cursor> cursors_;
  const Clock::time_point assigned_at_ = Clock::now();
  bool has_idle_cursors_ = true;
  bool is_in_pass_ = false;
  bool is_single_pass_;

  /// Messages come in runs of one partition.
  Entry* last_found_ = nullptr;
  const rd_kafka_topic_t* last_topic_ = nullptr;
};

}  // namespace sluice::kafka_module
