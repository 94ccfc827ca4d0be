#pragma once

// Offers the first flowfiles of a lease to a Triggered processor, and afterwards takes those that it has dealt with out
// of the lease. They need not be the first ones: an entry with gaps is stored anew under its key, and keeps its place.

#include <cstddef>
#include <optional>
#include <vector>

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/session/trigger_inputs.hpp>

namespace sluice::processors {

/// For one run. The entries and the inputs must outlive it.
class LeaseOffer {
 public:
  struct Limits {
    Triggered::OfferLimits offer;
    std::optional<TimePoint> expired_until;  ///< flowfiles that had entered the flow by then have expired
    bool isolates_faults = true;             ///< a flowfile that was blamed for a fault is offered alone
  };

  LeaseOffer(std::vector<store::QueueEntry>& entries, session::TriggerInputs& inputs)
      : entries_(entries), inputs_(inputs) {}

  /// Fills the inputs. It ends before a notice, and before flowfiles that are only to be sent on.
  void make(const Limits& limits);

  /// Instead of make(): notes that the run has dealt with this much of the first entry by itself.
  void skip(std::size_t count) { parts_.push_back({0, count, false}); }

  bool covers_lease() const { return covers_lease_; }
  /// Whether it is shorter than it could be, so that a flowfile which was blamed for a fault is offered alone.
  bool is_cut_by_fault() const { return is_cut_by_fault_; }
  const Batch& expired() const { return expired_; }

  /// Adds what has left the queue to the transaction, and takes it out of the entries.
  void record(transactions::QueueState& queue, transactions::Transaction& transaction);

 private:
  /// Neighbours in one entry. Those that were not offered are gone.
  struct Part {
    std::size_t entry;
    std::size_t count;
    bool is_offered;
  };

  bool add(std::size_t entry, const Siblings& flowfiles, const Limits& limits);

  std::vector<store::QueueEntry>& entries_;
  session::TriggerInputs& inputs_;
  std::vector<Part> parts_;  ///< without a gap, from the cursor of the first entry on
  std::uint64_t bytes_ = 0;
  Batch expired_;
  bool covers_lease_ = false;
  bool is_cut_by_fault_ = false;
};

}  // namespace sluice::processors
