#pragma once

#include <string>
#include <vector>

#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/storage/provenance/event.hpp>

namespace sluice::admin {

struct Replayed {
  Uuid uuid;
  QueueName queue;
  std::vector<std::string> omitted;  ///< attributes that the copy lacks, because they held secrets
};

/// Queues a copy of the event's flowfile, with a uuid of its own: as it came to the processor, for that processor; or,
/// if the event began its life, as it left, in the queue that it went into. Returns when that is synced. Throws Error,
/// having queued nothing, if the content is no longer retained or the flow has no such queue.
Replayed replay_event(const provenance::Event& event, StoreEditor& editor, const store::Topology& topology,
                      Environment& environment);

}  // namespace sluice::admin
