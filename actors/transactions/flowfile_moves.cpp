#include <sluice/actors/transactions/flowfile_moves.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/prioritizers.hpp>

namespace sluice::transactions {

InputProgress InputProgress::all_of(QueueState& queue, const store::QueueEntry& entry) {
  Batch rest = entry.rest();
  const Load load = rest.load();
  return {
      &queue, entry.key, std::move(rest), std::nullopt, entry.cursor != store::Cursor{}, !entry.relationship.empty(),
      load};
}

void FlowFileMoves::deliver(QueueState& queue, const Batch& batch, const store::QueueEntry& model,
                            std::optional<TimePoint> due) {
  // CommitGroup::add() completes the key with a sequence number.
  const auto add = [&](std::string key, Batch part) {
    store::QueueEntry& entry = deliveries.emplace_back(Delivery{&queue, model}).entry;
    entry.key = std::move(key);
    entry.batch = std::make_shared<Batch>(part.is_sparse() ? part.compacted() : std::move(part));
  };
  if (due) return add(Encoder({&store::QueueEntry::delayed_lane, 1}).ordered_time(*due).take(), batch);
  if (queue.prioritizers.empty()) return add({store::QueueEntry::ready_lane}, batch);
  for (auto& [rank, part] : session::sort_by(queue.prioritizers, batch))
    add(store::QueueEntry::ready_lane + rank, std::move(part));
}

void FlowFileMoves::relay(QueueState& queue, const Batch& batch, const store::QueueEntry& model,
                          std::optional<TimePoint> due) {
  std::size_t index = deliveries.size();
  deliver(queue, batch, model, due);
  for (; index < deliveries.size(); ++index) deliveries[index].is_relayed = true;
}

}  // namespace sluice::transactions
