#pragma once

// Replays a provenance event: queues a new copy of the flowfile that the event recorded.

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

/// The copy has a uuid of its own. It is the flowfile as it came to the event's processor, and is queued for that
/// processor. If the event created the flowfile, the copy is as it left, and goes into the same queue. Returns when
/// that is synced. Throws Error, having queued nothing, if the content is no longer retained or the flow has no such
/// queue.
Replayed replay_event(const provenance::Event& event, StoreEditor& editor, const store::Topology& topology,
                      Environment& environment);

}  // namespace sluice::admin
