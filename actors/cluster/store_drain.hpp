#pragma once

#include <sluice/actors/admin/store_editor.hpp>

namespace sluice::cluster {

/// Puts into the heir's outbox all that the store holds, a bounded amount at a time. It leaves only what a processor
/// here must finish: a job that is under way, and a bin that is being merged. It may be cut short and repeated.
void drain_store(admin::StoreEditor& editor, MemberId heir, bool has_cache);

}  // namespace sluice::cluster
