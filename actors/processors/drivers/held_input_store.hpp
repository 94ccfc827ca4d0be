#pragma once

// Stores the flowfiles that a Triggered processor holds from one run to the next. They lie in one bin, laid out as
// those of a merge, so that the commands which show, purge and move parked flowfiles find them.

#include <optional>
#include <set>
#include <string>

#include <sluice/flows/sdk/merging/bin_store.hpp>
#include <sluice/flows/session/trigger_inputs.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::processors {

/// For the processor's actor. The store must outlive it.
class HeldInputStore {
 public:
  HeldInputStore(const store::Store& store, const std::string& processor);

  /// Removes all that is stored, also by an earlier start, and returns it. Call it before the first apply().
  Batch take_all();

  void apply(const session::TriggerInputs::HeldChanges& changes, TimePoint now);

  store::StagedChanges take_changes() { return table_.take_changes(); }

 private:
  void remove(BinMembers& members, std::span<const InputId> ids);
  void add(BinMembers& members, const Batch& flowfiles, std::span<const InputId> ids);

  store::StagedTable table_;
  std::optional<Bin> bin_;           ///< as it is stored
  std::set<InputId> record_starts_;  ///< a member's position in the bin is its id
};

}  // namespace sluice::processors
