#pragma once

// The counts that the DescendantTracker stores, and the changes to them that nodes send each other.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/base/uuid.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/flows/model/queue_name.hpp>

namespace sluice::waiting {

using QueueCounts = std::map<QueueName, std::int64_t>;

/// The descendants that failed by one relationship of one processor.
struct FailureCount {
  FailureCause first;
  /// They took a relationship that the flow connects or terminates, so a wait may ignore them. Or else they became dead
  /// letters, expired in a queue or were purged.
  bool is_handled = false;
  std::int64_t count = 0;
};

/// Where the descendants of a parked flowfile are, and where others ended. Or a change of that.
struct Descendants {
  std::string processor;
  TimePoint deadline;
  QueueCounts live;
  std::map<std::string, std::int64_t> ended;  ///< by `processor.relationship`
  /// In a change it leaves out the handled failures, since only the wait knows which of those it ignores.
  std::int64_t failed = 0;
  std::vector<FailureCount> failures;
  std::map<std::string, std::int64_t> records;  ///< the sums of `record.count`, by `processor.relationship`
  std::vector<std::string> ignored_failures;    ///< each as `processor.relationship`; empty in a change

  static Descendants decode(std::string_view bytes);
  std::string encode() const;
  void add(const FailureCount& failure);

  /// Adds a change to another change.
  void add(const Descendants& change);

  /// Adds a change to the state of the wait.
  void apply(Descendants change);

  /// Null if nothing has failed.
  const FailureCause* first_failure() const;

  /// `3 in queue a -> b, 1 parked by w`
  std::string describe_live() const;
};

/// Where the fragments of a split are. Or a change of that.
struct FragmentCounts {
  QueueCounts binned;  ///< parked, and on the top level of the fragment stack
  QueueCounts others;
  std::optional<bool> is_open;  ///< it is still being cut

  static FragmentCounts decode(std::string_view bytes);
  std::string encode() const;
  void add(const FragmentCounts& change);
};

/// Changes, by the id of the wait or the split.
struct CountChanges {
  std::map<Uuid, Descendants> waits;
  std::map<Uuid, FragmentCounts> splits;

  static CountChanges decode(std::string_view bytes);
  std::string encode() const;
  void add(CountChanges other);
};

}  // namespace sluice::waiting
