#pragma once

// Back pressure from the disk, for a processor that takes input and writes content.
//
// No one knows how large an output will be, and one that is committed cannot be taken back. So a processor waits while
// the flowfiles that are queued after it may need the room that is left: see DiskBudget. The last processor that has
// work never waits for that reason, and so the flow drains from its end.
//
// An output may still turn out not to fit. It is then undone, and tried again only when there is more room than it had.
// If none comes, its flowfile is set aside, so that those behind it go on.

#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/processors/downstream_queues.hpp>
#include <sluice/actors/processors/lease.hpp>

namespace sluice::processors {

/// Part of the processor's actor. Unless stated, its methods are for that actor alone.
class WriteThrottle {
 public:
  /// There may be room again.
  struct Freed {};
  /// The timer of a processor that waits. Other programs may free space, and no message tells of that.
  struct Tick {};
  /// Nothing was moving, and all is committed now.
  struct Settled {};

  struct Owner {
    std::function<void()> work;
    /// Called with the reason once the processor has waited for long, and with an empty one when it no longer waits.
    std::function<void(const std::string& reason)> report;
  };

  /// A lease, with the number of its input.
  using InputLease = std::pair<std::size_t, Lease>;

  WriteThrottle(runtime::Runtime& runtime, std::size_t node, host::Mailbox& mailbox, Owner owner);
  void rebind(std::size_t node);

  /// The owner's search for work goes between these two. The first returns what was set aside and may fit now, the
  /// newest first.
  std::vector<InputLease> begin_round();
  void end_round();

  /// What is left of `room` for a run on this input. With none, Owner::work follows when there may be more.
  Load limit(const Load& room, const transactions::QueueState& input, bool in_cycle);

  /// Whether a run on this input must stop at its first write. That is how a processor is found to be a writer.
  bool forbids_writing(const transactions::QueueState& input, bool in_cycle);

  /// In a cycle, flowfiles that are smaller than this let the others of their queue go first. Mostly it is zero.
  std::uint64_t smallest_to_take(const transactions::QueueState& input) const;

  void note_run(bool has_written);

  /// For a run that made no progress because its output did not fit. `flowfile` is the one at fault, if the processor
  /// can do without it.
  void note_refusal(const NoRoom& refusal, const std::optional<FlowFile>& flowfile,
                    const transactions::QueueState& input);

  /// Such a flowfile is not to be run, but given to keep() in a lease of its own.
  bool is_set_aside(const Lease& lease) const;
  void keep(InputLease lease);

  /// See ProcessorActor::Blocked.
  void note_blocked();

  /// For any thread.
  bool is_waiting() const { return is_waiting_; }
  void note_freed() const;

  void on(host::Stalled);
  void on(Freed) const { owner_.work(); }
  void on(Tick);
  void on(Settled);

 private:
  struct Refused {
    SpaceRequest wanted;
    std::string reason;
    std::optional<Uuid> flowfile;
    TimePoint retry_at;  ///< it is tried then, room or not: it may have expired
    std::optional<InputLease> lease;
  };

  Backlog backlog(const transactions::QueueState& input, bool in_cycle);
  bool is_short(const SpaceRequest& request) const { return runtime_.store.is_low_on_space(request); }
  bool may_fit(const Refused& refused) const;
  void reclaim(bool has_waited_long);
  std::string reason() const;

  runtime::Runtime& runtime_;
  std::size_t node_;
  host::Address<WriteThrottle> self_;
  Owner owner_;
  std::optional<DownstreamQueues> downstream_;  ///< found when first needed

  bool has_run_ = false;
  bool is_writer_ = false;

  std::optional<SpaceRequest> lacking_;  ///< the space that it lacked in the last round, if any
  std::uint64_t backlog_at_last_tick_ = 0;
  std::string long_wait_reason_;    ///< the reason, once a hold has lasted
  std::optional<Refused> refused_;  ///< nothing is begun meanwhile
  std::deque<Refused> set_aside_;

  std::size_t ticks_ = 0;  ///< since something last moved
  bool has_timer_ = false;
  std::string reported_;
  std::atomic<bool> is_waiting_ = false;
};

}  // namespace sluice::processors
