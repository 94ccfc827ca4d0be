#pragma once

// Derives the provenance events of a transaction by comparing the flowfiles that went in with those that came out. So a
// processor never reports an event itself.

#include <map>
#include <string>
#include <vector>

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/storage/provenance/event.hpp>

namespace sluice::provenance {

/// Immutable, and so thread-safe.
class ProvenanceEventBuilder {
 public:
  /// Without the flow, it handles only transactions that are not the run of a processor.
  explicit ProvenanceEventBuilder(const store::Topology& topology);
  ProvenanceEventBuilder(const store::Topology& topology, const Flow& flow);

  /// Whether the transaction can have any events.
  static bool has_events(const transactions::Transaction& transaction);

  /// Appends the events. A flowfile's events come after those that made it, and before those of flowfiles made from it.
  void build(const transactions::Transaction& transaction, TimePoint time, std::vector<EventGroup>& groups) const;

 private:
  class Pass;

  enum class Form { inside, generator, source, sink };

  struct Output {
    std::string relationship;
    std::optional<QueueName> queue;  ///< that gets the flowfiles themselves, and not clones
  };

  struct NodeInfo {
    std::string name;
    Form form = Form::inside;
    std::vector<Output> outputs;
  };

  std::map<std::string, std::string, std::less<>> types_;  ///< by processor
  std::vector<NodeInfo> nodes_;                            ///< by node
};

}  // namespace sluice::provenance
