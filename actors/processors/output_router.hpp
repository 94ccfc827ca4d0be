#pragma once

// Routes what a run has sent: into the queues of the processor's connections, out of the flow, or to the dead letters.
// It also keeps the processor's credit, which is how much its outgoing queues can still take.

#include <map>
#include <span>
#include <vector>

#include <sluice/actors/processors/partly_penalized.hpp>
#include <sluice/actors/processors/retry_loop_detector.hpp>
#include <sluice/actors/runtime/runtime.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::processors {

/// Part of one processor's actor. It is made anew when the flow changes.
class OutputRouter {
 public:
  OutputRouter(runtime::Runtime& runtime, std::size_t node, const session::ProcessorProfile& profile,
               spdlog::logger& logger, RetryLoopDetector& loops);

  /// What every connection can still take, up to a batch; a count of zero if any is full. Work that is already in a
  /// cycle is not held up by the cycle's own queues: only entry to it is. `reserved` is promised to runs in progress.
  Load room(bool from_cycle, std::uint64_t reserved) const;

  /// How many flowfiles each relationship's connections can still take.
  std::vector<std::uint64_t> room_by_relationship(bool from_cycle) const;

  /// `has_open_path` says for each node whether it leads anywhere that no outage blocks. While some of this processor's
  /// branches are open, the queues of the blocked ones grow on the disk and apply no back pressure.
  void set_open_paths(const std::vector<bool>& has_open_path);

  /// Turns the transaction's outcome into deliveries and dead letters, and spends credit on them.
  void dispatch(transactions::Transaction& transaction, std::span<const PartlyPenalized> partly_penalized);

  /// What has been sent to a connection, and has not come back as credit.
  const Load& outstanding(std::size_t connection) const { return queues_.at(connection).outstanding; }

  void credit(std::size_t connection, const Load& load) {
    Load& outstanding = queues_.at(connection).outstanding;
    outstanding = runtime::subtract_credit(outstanding, load);
  }

 private:
  struct Queue {
    transactions::QueueState* state;
    const Connection* connection;
    bool in_cycle;
    bool is_endless_loop;
    Load outstanding;
    bool overflows = false;
  };

  static void narrow(Load& room, const Queue& queue, bool from_cycle, std::uint64_t reserved);
  std::optional<Duration> penalty_for(const Route& route, const session::Outcome& outcome) const;
  bool leads_into_cycle(const Route& route) const;
  /// See marked_after().
  std::optional<Batch> marked(const Route& route, const Batch& batch, std::string_view reason = {}) const;
  /// `reason` is for flowfiles that failed. `asked` is the penalty that the processor has given them, if any.
  void deliver(const Route& route, const Batch& batch, transactions::Transaction& transaction,
               std::optional<Duration> asked, std::string_view reason = {}, std::string_view public_part = {});
  void note_round(const Queue& queue, const Batch& batch, const RetryLoopDetector::Round& round);
  void add_dead_letters(std::string relationship, std::string reason, const Batch& batch,
                        transactions::Transaction& transaction) const;

  runtime::Runtime& runtime_;
  const Node& node_;
  const bool is_merge_;
  spdlog::logger& logger_;
  RetryLoopDetector& loops_;
  std::map<std::size_t, Queue> queues_;
};

}  // namespace sluice::processors
