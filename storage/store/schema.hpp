#pragma once

// The keys and values of the engine's own records. docs/internals/disk-format.md describes them.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/model/queue_name.hpp>
#include <sluice/flows/sdk/processor.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::store {

/// How far a consumer has got with a queue entry.
struct Cursor {
  std::size_t taken = 0;
  std::string position;  ///< of the job on the next flowfile, if it has begun

  bool operator==(const Cursor&) const = default;
};

/// A batch in a queue. One task works through it from front to back.
struct QueueEntry {
  /// Its position in the queue: a lane (ready or delayed), a rank within the lane, and a unique sequence number.
  std::string key;
  std::shared_ptr<const Batch> batch;
  std::string relationship;  ///< if set, the processor is skipped and the flowfiles take this relationship
  std::optional<Gathering::Notice> notice;  ///< instead of flowfiles
  std::uint64_t retries = 0;                ///< how often its flowfiles have taken a relationship that is retried
  std::uint64_t faults = 0;                 ///< how often they have made the processor throw
  Cursor cursor;

  /// The first letter of a key. The rank is what the prioritizers make of the flowfiles, or when they are due.
  static constexpr char ready_lane = 'r';
  static constexpr char delayed_lane = 'd';

  std::uint64_t sequence() const;
  std::optional<TimePoint> due() const;

  /// The value of Cursor::taken at which it is finished.
  std::size_t length() const { return notice ? 1 : batch->size(); }
  Batch rest() const { return batch->part(cursor.taken, batch->size()); }
};

/// The records of one queue.
class QueueRecords {
 public:
  explicit QueueRecords(const QueueName& queue);

  std::string entry_key(const std::string& key) const { return prefix_ + key; }
  std::string cursor_key(const std::string& key) const { return prefix_ + key + 'c'; }
  static StoredValue entry_record(const QueueEntry& entry);
  static StoredValue cursor_record(const Cursor& cursor);

  /// A key that sorts after this entry's records, and before the next entry.
  static std::string after(const std::string& key) { return key + '\xff'; }

  /// Visits the committed entries whose keys start with `lane`, which may be empty, from the key `from` on, while
  /// `visit` returns true.
  void read(const Store& store, std::string_view lane, const std::string& from,
            const std::function<bool(QueueEntry)>& visit) const;

 private:
  std::string prefix_;
};

/// Flowfiles that failed together.
struct DeadLetters {
  std::string processor;
  std::string relationship;
  std::string reason;
  TimePoint time;
  std::shared_ptr<const Batch> batch;
};

std::string dead_letters_key(std::uint64_t sequence);
StoredValue dead_letters_record(const DeadLetters& letters);

/// Visits them oldest first, from the sequence `from` on, while `visit` returns true.
void read_dead_letters(const Store& store, std::uint64_t from,
                       const std::function<bool(std::uint64_t sequence, const DeadLetters&)>& visit);

/// What a queue holds, stored so that a start need not count. An empty queue has no record.
struct QueueTotal {
  Load load;
  std::string ordering;  ///< identifies the prioritizers that made its keys
};

void write_total(Changes& changes, const QueueName& queue, const QueueTotal& total);
std::map<QueueName, QueueTotal> read_totals(const Store& store);

void write_last_sequence(Changes& changes, std::uint64_t sequence);
std::uint64_t read_last_sequence(const Store& store);

/// Why a processor cannot work; an empty reason erases it. It holds only while an engine runs.
void write_outage(Changes& changes, const std::string& processor, const std::string& reason);
std::map<std::string, std::string> read_outages(const Store& store);

/// When a processor that has `every` last ran. Writing no time erases the record.
void write_last_scheduled_run(Changes& changes, const std::string& processor, std::optional<TimePoint> time);
std::optional<TimePoint> read_last_scheduled_run(const Store& store, const std::string& processor);
std::map<std::string, TimePoint> read_last_scheduled_runs(const Store& store);

/// Prefixes for a StagedTable.
std::string state_prefix(std::string_view processor, std::string_view type);
inline constexpr const char* signals_prefix = "g";
inline constexpr const char* descendants_prefix = "a";
inline constexpr const char* shared_state_prefix = "k";

}  // namespace sluice::store
