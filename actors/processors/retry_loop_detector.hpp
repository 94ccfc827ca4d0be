#pragma once

// Finds flowfiles that go round a retry loop without ever getting through. The queues keep moving then, so nothing else
// would show in `status` and `/health` that the work is stuck.

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice::processors {

/// Whether all that enters the connection comes back to its producer: nothing on the way can count the rounds and lead
/// a flowfile out.
bool is_endless_loop(const Flow& flow, const Connection& connection);

/// Notices the flowfiles that one processor sends round a loop again and again, such as from `failure` back to itself.
/// It tracks a sample of them, and costs nothing while there are none. Thread-safe.
class RetryLoopDetector {
 public:
  struct Round {
    std::string_view relationship;
    std::string_view reason;  ///< may be empty
    bool is_endless;          ///< see is_endless_loop()
    TimePoint now;
    TimePoint due;                 ///< when the flowfiles' penalty ends
    std::string_view public_part;  ///< of `reason`: see Step::explain()
  };

  /// The queues of the loops that the processor is part of.
  void set_queues(std::vector<const transactions::QueueState*> queues);

  /// The run sends these into a loop.
  void note_round(const Batch& batch, const Round& round);

  /// After all calls of note_round() for a run: the other flowfiles that it took have left their loop.
  void note_run(const transactions::Transaction& transaction);

  /// Whether all the flowfiles that it tracks have been in an endless loop for too long for a single pass to wait for
  /// them.
  bool has_given_up(TimePoint now) const;

  /// What to report, if any flowfile keeps coming back.
  std::optional<session::TroubleCause> trouble(TimePoint now);

 private:
  /// Unlike the uuid, this stays the same in the clone that a second connection gets.
  using Identity = std::tuple<TimePoint, std::uint64_t, std::uint64_t>;

  struct Tracked {
    TimePoint since;
    TimePoint due;
    std::uint64_t rounds = 0;
    std::uint64_t last_run = 0;
    std::uint64_t returns_before = 0;  ///< `returns_` when it was last sent
    bool is_endless = false;
    std::string relationship;
    std::string reason;
    std::string public_part;
  };

  template <class Visit>
  void for_each_tracked(const Batch& batch, Visit visit);

  void forget_missing(TimePoint now);

  mutable std::mutex mutex_;
  std::vector<const transactions::QueueState*> queues_;
  std::map<Identity, Tracked> tracked_;
  std::uint64_t run_ = 0;
  std::uint64_t returns_ = 0;  ///< flowfiles taken from `queues_` while any was followed
};

}  // namespace sluice::processors
