#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/session/reachability.hpp>
#include <sluice/flows/waiting/signals/wait_rules.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::store {

/// The flow's processors and connections, without their properties and so without secrets. The data directory stores
/// the topology of the last run, so that it can be inspected and repaired without the flow file.
struct Topology {
  struct ProcessorInfo {
    std::string name;
    std::string type;
    bool disabled = false;
    bool is_source = false;
    bool generates = false;
    bool is_sink = false;
    bool gathers = false;
    bool reassembles = false;
    bool awaits_descendants = false;
    std::optional<waiting::WaitRules> wait;

    // Not stored.
    std::vector<std::string> relationships;
    std::vector<std::string> ignored_failures;  ///< each as `processor.relationship`
    bool primary_only = false;
    bool uses_cache = false;
    std::string node_attribute;
    bool consumes = false;
    bool has_cluster_state = false;  ///< in a cluster, its state goes from one primary to the next
  };

  std::string name;
  std::vector<ProcessorInfo> processors;  ///< in the order of Flow::nodes
  std::vector<Connection> connections;
  std::vector<std::string> secret_attributes;  ///< as in Settings

  /// `processors` is by node.
  static Topology of(const Flow& flow, const std::vector<std::unique_ptr<Processor>>& processors);

  /// Empty if no flow has run yet.
  static Topology read(const Store& store);

  /// Adds no change if the stored topology is the same.
  void write(const Store& store, Changes& changes) const;

  session::Reachability shape() const;

  /// For each processor, whether it leads to a merge that reassembles fragments.
  std::vector<bool> follows_splits() const;
};

}  // namespace sluice::store
