#pragma once

// What changes in a node's store for `primary_only` processors when another node becomes the primary, or this one does.

#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/actors/cluster/cluster_link.hpp>

namespace sluice::cluster {

/// Replaces the processor's local state by the cluster's, unless that was already done in `term`, and removes its
/// records from `state`. If the cluster has never had state for it, the local state is sent to the cluster instead.
void adopt_cluster_state(admin::StoreEditor& editor, const store::Topology::ProcessorInfo& processor, Term term,
                         StateRecords& state);

/// Moves the processor's queued input back to the outbound queues, from which the LoadBalancer sends it to the primary.
void send_input_to_primary(admin::StoreEditor& editor, const store::Topology& topology,
                           const store::Topology::ProcessorInfo& processor);

}  // namespace sluice::cluster
