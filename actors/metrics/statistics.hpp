#pragma once

// What Engine::statistics(), history() and bulletins() return. All are plain values.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/consumer_lag.hpp>

namespace sluice {

/// What a processor or a queue did over some time.
struct Traffic {
  Load in;
  Load out;
  std::uint64_t dead_letters = 0;
  Duration busy{};
  Load held;  ///< parked or queued, at the end
};

inline constexpr Duration recent_time = std::chrono::minutes(5);
inline constexpr Duration longest_history = std::chrono::hours(3);

/// Traffic in steps of equal length. The last is still under way.
struct TrafficHistory {
  TimePoint start;
  Duration step{};
  std::vector<Traffic> steps;
};

/// A warning or an error that was logged.
struct Bulletin {
  std::uint64_t id = 0;
  TimePoint time;
  bool is_error = false;
  std::string processor;  ///< empty for the engine's own
  std::string message;
};

/// Counted since the engine started, unless stated.
struct ProcessorStatistics {
  struct Sent {
    std::string relationship;
    Load load;
  };

  std::string name;
  std::string type;
  Load taken;
  std::vector<Sent> sent;
  std::uint64_t dead_letters = 0;
  std::uint64_t retries = 0;
  std::uint64_t parked = 0;  ///< now
  std::uint64_t runs = 0;
  Duration busy{};
  std::string outage;  ///< why it cannot work just now, or empty
  Traffic recent;      ///< within `recent_time`

  // At present.
  bool is_running = false;
  bool is_down = false;                      ///< its outage has outlasted the first few tries
  std::vector<std::string> troubles;         ///< why some of its work is stuck, while the rest goes on
  std::vector<std::string> public_troubles;  ///< for each of `troubles`, its Trouble::public_part
  std::size_t tasks_at_work = 0;
  std::optional<TimePoint> at_work_since;  ///< the start of the task that has run longest
  bool sends_signals = false;              ///< see Spec::sends_signals
  std::vector<ConsumerLag> lags;
  /// Messages that were sent to it and lost, since it was last loaded. Nothing if it cannot lose any.
  std::optional<std::uint64_t> dropped_messages;
};

/// Whether the load reaches either of a queue's back pressure thresholds. A threshold of zero means no limit.
inline bool fills(const Load& load, std::uint64_t max_count, ByteSize max_size) {
  return (max_count > 0 && load.count >= max_count) || (max_size.bytes > 0 && load.bytes >= max_size.bytes);
}

struct QueueStatistics {
  std::string name;
  Load queued;
  std::uint64_t peak_count = 0;
  std::uint64_t max_count = 0;  ///< its back pressure threshold, or zero
  ByteSize max_size;
  Load received;
  Traffic recent;
  std::string from;
  std::vector<std::string> relationships;
  std::string to;

  bool is_full() const { return fills(queued, max_count, max_size); }
};

struct Statistics {
  std::vector<ProcessorStatistics> processors;  ///< in the order of Flow::nodes
  std::vector<QueueStatistics> queues;          ///< in the order of Flow::connections

  /// Flowfiles that are queued or parked, those under names that the flow no longer has included.
  std::uint64_t remaining = 0;
  std::uint64_t stranded = 0;      ///< only those under such names
  std::uint64_t dead_letters = 0;  ///< made since the engine started
  std::uint64_t expired = 0;       ///< flowfiles that expired in queues

  std::uint64_t transactions = 0;
  std::uint64_t commits = 0;
  std::uint64_t restarts = 0;  ///< from the last commit, after a failure; work that was then repeated counts twice
  std::uint64_t signal_updates = 0;  ///< messages with counter changes that reached the signal store
  std::uint64_t deepest_mailbox = 0;
  std::optional<TimePoint> first_flowfile;  ///< when a processor first sent one
  std::optional<TimePoint> last_commit;
  std::optional<TimePoint> committing_since;
  std::vector<std::string> troubles;  ///< those that belong to no processor
};

}  // namespace sluice
