#pragma once

#include <map>
#include <string>
#include <vector>

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/storage/provenance/event.hpp>

namespace sluice::provenance {

/// Works out a transaction's provenance events from what went in and what came out, so that processors report none.
/// Immutable.
class ProvenanceEventBuilder {
 public:
  /// For transactions that are no processor's run.
  explicit ProvenanceEventBuilder(const store::Topology& topology);
  ProvenanceEventBuilder(const store::Topology& topology, const Flow& flow);

  /// Whether the transaction can have any events.
  static bool has_events(const transactions::Transaction& transaction);

  /// An estimate of the memory that its events keep alive.
  static std::size_t memory_bytes(const transactions::Transaction& transaction);

  /// Adds the events. A flowfile's come after those that made it, and before those of flowfiles that are made of it.
  void build(const transactions::Transaction& transaction, TimePoint time, std::vector<EventGroup>& runs) const;

 private:
  class Telling;

  enum class Form { inside, generator, source, sink };

  struct Way {
    std::string relationship;
    std::optional<QueueName> queue;  ///< that gets the flowfiles themselves, and not clones
  };

  struct Role {
    std::string name;
    Form form = Form::inside;
    std::vector<Way> ways;
  };

  std::map<std::string, std::string, std::less<>> types_;  ///< by processor
  std::vector<Role> roles_;                                ///< by node
};

}  // namespace sluice::provenance
