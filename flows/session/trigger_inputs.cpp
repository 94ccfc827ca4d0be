#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/session/trigger_inputs.hpp>

namespace sluice::session {

void TriggerInputs::offer(Siblings flowfiles, Tries tries) {
  parts_.push_back({flowfiles, offered_.size(), tries});
  offered_.append(std::move(flowfiles));
  states_.resize(offered_.size(), InputState::waiting);
}

TriggerInputs::Place TriggerInputs::find(InputId id) {
  const std::size_t position = id - first_;
  if (id < first_ || position >= states_.size()) {
    const auto held = held_.find(id);
    if (held == held_.end()) throw Error("the processor named a flowfile that it was not offered, and does not hold");
    return {held->second.flowfile, 0, held->second.tries, held->second.state, true};
  }
  if (const Part& last = parts_[last_part_]; position - last.start >= last.flowfiles.count) {
    const auto after = std::ranges::upper_bound(parts_, position, {}, &Part::start);
    last_part_ = static_cast<std::size_t>(after - parts_.begin()) - 1;
  }
  const Part& part = parts_[last_part_];
  return {part.flowfiles, position - part.start, part.tries, states_[position], false};
}

TriggerInputs::Place TriggerInputs::find_unsettled(InputId id) {
  const Place place = find(id);
  if (place.state == InputState::put_back || place.state == InputState::gone)
    throw Error("the processor named a flowfile that one of its earlier sessions has dealt with");
  return place;
}

TriggerInputs::HeldChanges TriggerInputs::hold_only(std::span<const InputId> ids) {
  HeldChanges changes;
  std::erase_if(held_, [&](const auto& entry) {
    if (entry.second.state == InputState::waiting) return false;
    changes.removed.append(entry.second.flowfile);
    changes.removed_ids.push_back(entry.first);
    return true;
  });

  for (const InputId id : ids) {
    if (id < first_) continue;
    const Place place = find(id);
    if (place.state != InputState::waiting) continue;
    place.state = InputState::gone;
    changes.added.append(place.alone());
    changes.added_ids.push_back(id);
  }
  // A few held flowfiles must not keep all their siblings in memory.
  changes.added = changes.added.compacted();
  auto id = changes.added_ids.begin();
  for (const Siblings& group : changes.added.groups()) {
    for (std::size_t index = 0; index < group.count; ++index, ++id)
      held_.emplace_hint(held_.end(), *id, HeldInput{group.part(index, 1), find(*id).tries});
  }
  return changes;
}

}  // namespace sluice::session
