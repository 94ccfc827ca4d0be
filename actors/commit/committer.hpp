#pragma once

// The actor that puts all transactions in one order and commits them. It is also the committer that hands a
// transaction's output to the queues. So it gets each transaction after all that it depends on, and every prefix of its
// order is a valid state.
//
// Work runs ahead of the disk: while one CommitGroup is committed, the next gathers. A group passes two threads. The
// encoder turns its values and its provenance events into bytes, and the disk thread writes and syncs them. So the next
// group's events, and its values too if it is full, are encoded while the disk thread waits.

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <sluice/actors/commit/commit_group.hpp>
#include <sluice/actors/commit/flowfile_trackers.hpp>
#include <sluice/actors/commit/group_concurrency_gate.hpp>
#include <sluice/actors/commit/passage.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/metrics/flow_metrics.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace spdlog {
class logger;
}

namespace sluice::provenance {
class ProvenanceRecorder;
class PendingEvents;
}  // namespace sluice::provenance

namespace sluice::commit {

class Committer {
 public:
  /// What the references point to must outlive the committer.
  struct Context {
    const Flow& flow;
    const store::Topology& topology;
    store::Store& store;
    Environment& environment;
    host::ActorGroup& actors;
    metrics::FlowMetrics& metrics;
    GroupConcurrencyGate& concurrency_gate;
    spdlog::logger& logger;
    session::TroubleList& troubles;

    /// The committer keeps this at the sequence number of the last transaction that is synced.
    std::atomic<std::uint64_t>& committed_sequence;

    /// Once the transactions that wait for a commit hold more memory than this, Transaction::on_accepted is delayed.
    std::size_t max_pending_bytes;

    /// See EngineOptions::observer. May be empty.
    const std::function<void(const Passage&)>& observer;

    /// Called after a commit that added messages to the cluster's outboxes, with their number for each member.
    std::function<void(const std::map<MemberId, std::uint64_t>&)> on_outbound_committed;
  };

  /// Asks for a call once every transaction that the committer has received so far is synced.
  struct AwaitCommit {
    std::function<void()> on_committed;
    bool is_urgent = true;
  };

  /// From the disk thread: it has recorded pending events that held this much memory.
  struct Recorded {
    std::size_t memory_bytes;
  };

  /// From a timer: a commit that was put off may be due now.
  struct PutOff {};

  explicit Committer(Context context);
  ~Committer();

  const host::Address<Committer>& address() const { return self_; }

  /// Whether every transaction that it has received is synced. Call it only while all actors are suspended.
  bool is_all_synced() const { return open_.group.is_empty() && writing_.empty(); }

  void on(transactions::Transaction transaction);
  void on(AwaitCommit request);
  void on(host::Stalled);
  void on(host::Due);
  void on(host::Committed);
  void on(Recorded recorded);
  void on(PutOff);

 private:
  struct Commit {
    CommitGroup group;
    std::vector<std::function<void()>> waiting;
    bool is_due = false;
    bool is_awaited = false;
  };

  void add(transactions::Transaction& transaction);
  void update_queues(transactions::Transaction& transaction) const;
  void observe(const transactions::Transaction& transaction) const;
  bool is_full() const;
  bool expects_awaited_commit() const;
  void commit_if_due();
  void begin_commit();
  void record_events();

  const Context context_;
  FlowFileTrackers trackers_{context_.flow};
  host::Mailbox mailbox_{context_.actors, host::Thread::pooled};
  host::Address<Committer> self_{*this, mailbox_};
  host::Worker encoder_;
  host::Worker disk_;

  Commit open_;
  std::deque<Commit> writing_;    ///< two at most, whose groups belong to the two threads until they report back
  std::size_t queued_bytes_ = 0;  ///< the memory of the second
  std::vector<std::function<void()>> unaccepted_;  ///< the `on_accepted` calls that wait for memory
  bool has_timer_ = false;

  std::size_t awaited_in_a_row_ = 0;                     ///< commits that someone waited for, each soon after the last
  TimePoint last_awaited_at_;                            ///< when the last of them ended
  std::optional<host::ActivityCounter::Token> put_off_;  ///< the flow is not idle until that timer fires

  std::unique_ptr<provenance::ProvenanceRecorder>
      recorder_;  ///< the disk thread uses its log, and the encoder the rest
  std::unique_ptr<provenance::PendingEvents> pending_events_;  ///< of the open group
  std::size_t unrecorded_bytes_ = 0;                           ///< of the events that the disk thread has yet to record
};

}  // namespace sluice::commit
