#pragma once

// Changes that commit together or not at all. Most transactions are one run of a processor. A transaction is a plain
// value that one actor owns at a time: its maker fills it, the signal store may add to it, and the committer applies
// it.

#include <functional>
#include <optional>
#include <vector>

#include <sluice/actors/transactions/cluster_changes.hpp>
#include <sluice/actors/transactions/flowfile_moves.hpp>
#include <sluice/flows/session/outcome.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::transactions {

struct Transaction : FlowFileMoves {
  // The run of a processor that made it, if any.
  std::optional<std::size_t> node;  ///< an index into Flow::nodes
  Duration busy{};
  session::Outcome outcome;
  std::vector<Uuid> finished_parents;  ///< flowfiles that will be split no further

  /// Processor state, signals and other keyed data.
  std::vector<store::StagedChanges> tables;

  ClusterChanges cluster;

  /// The runs of the next processors in a chain, each on the direct delivery of the transaction before it. They commit
  /// together with this one, and have neither followers nor callbacks of their own.
  std::vector<Transaction> followers;

  /// The committer calls this when it has memory for the sender's next transaction.
  std::function<void()> on_accepted;

  /// The committer calls this when this transaction, and so every earlier one, is synced.
  std::function<void()> on_committed;
  bool is_urgent = true;  ///< whether `on_committed` is a reason to commit at once
};

}  // namespace sluice::transactions
