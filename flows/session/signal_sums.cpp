#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/session/signal_sums.hpp>

namespace sluice::session {

void SignalSums::add(const Notification& notification, const Siblings& from) {
  std::shared_ptr<const Split> origin = from[0].fragment_of();
  const bool is_replayed = from.traits->is_replayed;

  std::size_t index = updates_.size();
  if (notification.delta <= 0) {
    open_.clear();
  } else {
    const Uuid split = origin ? origin->id : Uuid{};
    const std::int64_t delta = is_replayed || notification.delta == 1 ? notification.delta : 0;
    std::size_t& open =
        open_
            .try_emplace({notification.signal, notification.counter, split, from.traits->term, is_replayed, delta},
                         index)
            .first->second;
    // The last value of an attribute wins, so one that comes later must not join an earlier update.
    if (!notification.attributes.empty() && open + 1 < index) open = index;
    index = open;
  }
  if (index == updates_.size()) {
    updates_.push_back(
        {{notification.signal, notification.counter, 0}, std::move(origin), {}, from.traits->term, {}, is_replayed});
  }

  SignalUpdate& update = updates_[index];
  update.sum.delta += notification.delta * static_cast<std::int64_t>(from.count);
  for (const auto& [name, value] : notification.attributes) update.sum.attributes[name] = value;

  append_indexes(from, update.fragment_indexes);
}

}  // namespace sluice::session
