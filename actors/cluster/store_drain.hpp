#pragma once

// The step of `sluice cluster drain` that empties a node's store.

#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/storage/store/shared_state.hpp>

namespace sluice::cluster {

/// Puts all that the store holds into the outbox for the drain target, a bounded amount at a time. It leaves only what
/// a processor here must finish: a job that is under way, a bin that is being merged, and the input of a sink with a
/// receipt. It may be interrupted and repeated. `cache` is the engine's shared state, which may have only one writer,
/// or null if this node does not own it.
void drain_store(admin::StoreEditor& editor, MemberId drain_target, store::SharedState* cache);

}  // namespace sluice::cluster
