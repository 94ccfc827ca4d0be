#include <algorithm>
#include <span>
#include <utility>

#include <sluice/actors/processors/drivers/lease_offer.hpp>
#include <sluice/flows/session/batch_selection.hpp>

namespace sluice::processors {
namespace {

using session::InputState;

/// `states` are those of the first flowfiles after the cursor. Returns whether the entry is finished.
bool record_entry(store::QueueEntry& entry, std::span<const InputState> states, transactions::QueueState& queue,
                  transactions::Transaction& transaction) {
  const auto has_left = [](InputState state) { return state != InputState::waiting; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(states, has_left));
  if (count == 0) return false;

  transactions::InputProgress& progress =
      transaction.progress.emplace_back(transactions::InputProgress{.queue = &queue,
                                                                    .key = entry.key,
                                                                    .had_cursor = entry.cursor != store::Cursor{},
                                                                    .is_forwarded = !entry.relationship.empty()});
  const Batch seen = entry.batch->part(entry.cursor.taken, states.size());
  progress.taken = session::select_from(seen, [&](std::size_t index) { return has_left(states[index]); });
  progress.credit = progress.taken.load();
  progress.credit -=
      session::select_from(seen, [&](std::size_t index) { return states[index] == InputState::put_back; }).load();

  if (std::ranges::all_of(states.first(count), has_left)) {
    entry.cursor = {entry.cursor.taken + count};
    if (entry.cursor.taken == entry.length()) return true;
  } else {
    const auto stays = [&](std::size_t index) { return index >= states.size() || !has_left(states[index]); };
    entry.batch = std::make_shared<Batch>(session::select_from(entry.rest(), stays).compacted());
    entry.cursor = {};
    transaction.tables.emplace_back().changes[queue.records.entry_key(entry.key)] =
        store::QueueRecords::entry_record(entry);
  }
  progress.cursor = entry.cursor;
  return false;
}

}  // namespace

/// Returns whether all of them fit.
bool LeaseOffer::add(std::size_t entry, const Siblings& flowfiles, const Limits& limits) {
  const Traits& traits = *flowfiles.traits;
  if (limits.expired_until && traits.entered <= *limits.expired_until) {
    expired_.append(flowfiles);
    parts_.push_back({entry, flowfiles.count, false});
    return true;
  }

  const session::Tries tries{entries_[entry].retries, entries_[entry].faults};
  const std::size_t before = inputs_.offered().size();
  const bool is_suspect = limits.isolates_faults && tries.faults > 0;
  if (is_cut_by_fault_) return false;
  is_cut_by_fault_ = is_suspect;
  if (is_suspect && before > 0) return false;

  const std::size_t most = is_suspect ? 1 : std::max<std::size_t>(limits.offer.count, 1) - before;
  const std::uint64_t attribute_bytes = traits.attributes ? traits.attributes->flowfile_bytes : 0;
  std::size_t count = 0;
  for (const Row& row : flowfiles.rows().first(std::min(most, flowfiles.count))) {
    const std::uint64_t size = traits.head.size() + row.length;
    bytes_ += attribute_bytes + (size <= limits.offer.small_content_bytes ? size : 0);
    if (bytes_ > limits.offer.bytes && before + count > 0) break;
    ++count;
  }
  if (count == 0) return false;
  inputs_.offer(flowfiles.part(0, count), tries);
  parts_.push_back({entry, count, true});
  return count == flowfiles.count;
}

void LeaseOffer::make(const Limits& limits) {
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const store::QueueEntry& entry = entries_[index];
    if (entry.notice || !entry.relationship.empty()) return;
    std::size_t skip = entry.cursor.taken;
    for (const Siblings& group : entry.batch->groups()) {
      const std::size_t skipped = std::min(skip, group.count);
      skip -= skipped;
      if (skipped < group.count && !add(index, group.part(skipped, group.count - skipped), limits)) return;
    }
  }
  covers_lease_ = true;
}

void LeaseOffer::record(transactions::QueueState& queue, transactions::Transaction& transaction) {
  std::span<const InputState> offered = inputs_.states();
  std::vector<InputState> states;
  std::vector<store::QueueEntry> unfinished;
  auto part = parts_.begin();
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    states.clear();
    for (; part != parts_.end() && part->entry == index; ++part) {
      if (part->is_offered) {
        states.insert(states.end(), offered.begin(), offered.begin() + static_cast<std::ptrdiff_t>(part->count));
        offered = offered.subspan(part->count);
      } else {
        states.insert(states.end(), part->count, InputState::gone);
      }
    }
    if (!record_entry(entries_[index], states, queue, transaction)) unfinished.push_back(std::move(entries_[index]));
  }
  entries_ = std::move(unfinished);
}

}  // namespace sluice::processors
