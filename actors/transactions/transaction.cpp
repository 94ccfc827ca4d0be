#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/prioritizers.hpp>

namespace sluice {

Progress Progress::all_of(Place& queue, const Parcel& parcel) {
  Batch rest = parcel.rest();
  const Load load = rest.load();
  return {&queue, parcel.key, std::move(rest), std::nullopt, parcel.cursor != Cursor{}, !parcel.relationship.empty(),
          load};
}

void Transaction::deliver(Place& queue, const Batch& batch, const Parcel& model, std::optional<TimePoint> due) {
  // The key gets its sequence when the transaction gets its place in the order.
  const auto add = [&](std::string key, Batch part) {
    Parcel& parcel = deliveries.emplace_back(Delivery{&queue, model}).parcel;
    parcel.key = std::move(key);
    parcel.batch = std::make_shared<Batch>(std::move(part));
  };
  if (due) return add(Encoder({&Parcel::delayed_lane, 1}).ordered_time(*due).take(), batch);
  for (auto& [rank, part] : sort_by(queue.prioritizers, batch)) add(Parcel::ready_lane + rank, std::move(part));
}

void Transaction::relay(Place& queue, const Batch& batch, const Parcel& model, std::optional<TimePoint> due) {
  std::size_t index = deliveries.size();
  deliver(queue, batch, model, due);
  for (; index < deliveries.size(); ++index) deliveries[index].is_relayed = true;
}

}  // namespace sluice
