#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/prioritizers.hpp>

namespace sluice::transactions {

InputProgress InputProgress::all_of(QueueState& queue, const store::QueueEntry& parcel) {
  Batch rest = parcel.rest();
  const Load load = rest.load();
  return {
      &queue, parcel.key, std::move(rest), std::nullopt, parcel.cursor != store::Cursor{}, !parcel.relationship.empty(),
      load};
}

void Transaction::deliver(QueueState& queue, const Batch& batch, const store::QueueEntry& model,
                          std::optional<TimePoint> due) {
  // The key gets its sequence when the transaction gets its place in the order.
  const auto add = [&](std::string key, Batch part) {
    store::QueueEntry& parcel = deliveries.emplace_back(Delivery{&queue, model}).entry;
    parcel.key = std::move(key);
    parcel.batch = std::make_shared<Batch>(std::move(part));
  };
  if (due) return add(Encoder({&store::QueueEntry::delayed_lane, 1}).ordered_time(*due).take(), batch);
  for (auto& [rank, part] : session::sort_by(queue.prioritizers, batch))
    add(store::QueueEntry::ready_lane + rank, std::move(part));
}

void Transaction::relay(QueueState& queue, const Batch& batch, const store::QueueEntry& model,
                        std::optional<TimePoint> due) {
  std::size_t index = deliveries.size();
  deliver(queue, batch, model, due);
  for (; index < deliveries.size(); ++index) deliveries[index].is_relayed = true;
}

}  // namespace sluice::transactions
