#include <algorithm>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/session/signal_sums.hpp>

namespace sluice::session {
namespace {

Uuid id_of(const Split* split) { return split != nullptr ? split->id : Uuid{}; }

}  // namespace

void SignalSums::grow() {
  const std::vector<Open> old = std::exchange(open_, std::vector<Open>(std::max<std::size_t>(4 * open_.size(), 16)));
  for (const Open& open : old) {
    if (open.end <= first_open_) continue;
    std::size_t slot = open.hash & (open_.size() - 1);
    while (open_[slot].end != 0) slot = (slot + 1) & (open_.size() - 1);
    open_[slot] = open;
  }
}

void SignalSums::add(Notification notification, const Siblings& from) {
  const Traits& traits = *from.traits;
  std::size_t index = updates_.size();
  if (notification.delta <= 0) {
    first_open_ = index + 1;
  } else {
    if (2 * (index - first_open_) >= open_.size()) grow();
    const Uuid split = id_of(traits.fragment_of());
    const std::int64_t delta = traits.is_replayed || notification.delta == 1 ? notification.delta : 0;
    const std::uint64_t hash = digest(notification.signal.id).low ^ digest(notification.counter).high ^ split.low;
    const auto is_same = [&](const Open& open) {
      const SignalUpdate& update = updates_[open.end - 1];
      return open.hash == hash && open.delta == delta && update.sum.signal == notification.signal &&
             update.sum.counter == notification.counter && id_of(update.origin.get()) == split &&
             update.term == traits.term && update.is_replayed == traits.is_replayed;
    };
    std::size_t slot = hash & (open_.size() - 1);
    while (open_[slot].end > first_open_ && !is_same(open_[slot])) slot = (slot + 1) & (open_.size() - 1);
    Open& open = open_[slot];
    // The last value of an attribute wins, so one that comes later must not join an earlier update.
    if (open.end <= first_open_ || (!notification.attributes.empty() && open.end < index))
      open = {hash, delta, index + 1};
    index = open.end - 1;
  }

  notification.delta *= static_cast<std::int64_t>(from.count);
  if (index == updates_.size()) {
    updates_.push_back({std::move(notification), from[0].fragment_of(), {}, traits.term, {}, traits.is_replayed});
  } else {
    Notification& sum = updates_[index].sum;
    sum.delta += notification.delta;
    for (auto& [name, value] : notification.attributes) sum.attributes[name] = std::move(value);
  }
  append_indexes(from, updates_[index].fragment_indexes);
}

}  // namespace sluice::session
