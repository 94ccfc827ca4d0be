#pragma once

// What changes in a store for `primary_only` processors when the primary does.

#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/actors/cluster/cluster_link.hpp>

namespace sluice::cluster {

/// Makes the processor's state that of the cluster, unless it has been so since `term` began, and takes its part out of
/// `state`. If the cluster has never had any, it gets what the processor had before.
void adopt_cluster_state(admin::StoreEditor& editor, const store::Topology::ProcessorInfo& station, Term term,
                         StateRecords& state);

/// Puts what is queued for the processor back before the balancer.
void send_input_to_primary(admin::StoreEditor& editor, const store::Topology& topology,
                           const store::Topology::ProcessorInfo& station);

}  // namespace sluice::cluster
