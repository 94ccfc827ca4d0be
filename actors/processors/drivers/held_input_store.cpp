#include <algorithm>
#include <iterator>

#include <sluice/actors/processors/drivers/held_input_store.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>
#include <sluice/flows/session/batch_selection.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::processors {

HeldInputStore::HeldInputStore(const store::Store& store, const std::string& processor)
    : table_(store, store::groups_prefix(processor)) {}

Batch HeldInputStore::take_all() {
  Batch all;
  StoredBins bins(table_);
  bins.take_all([&](const Siblings& flowfiles) { all.append(flowfiles); });
  bins.save();
  bin_.reset();
  record_starts_.clear();
  return all;
}

void HeldInputStore::remove(BinMembers& members, std::span<const InputId> ids) {
  while (!ids.empty()) {
    const auto start = std::prev(record_starts_.upper_bound(ids.front()));
    const MemberRecord record = members.first(*start).value();
    members.remove(record, record.positions.size());
    record_starts_.erase(start);

    const auto stays = [&](std::size_t index) { return !std::ranges::binary_search(ids, record.positions[index]); };
    std::vector<InputId> staying;
    std::ranges::set_difference(record.positions, ids, std::back_inserter(staying));
    add(members, session::select_from(record.flowfiles, stays), staying);
    ids = ids.subspan(record.positions.size() - staying.size());
  }
}

void HeldInputStore::add(BinMembers& members, const Batch& flowfiles, std::span<const InputId> ids) {
  constexpr std::uint64_t page = MemberRecord::page_positions;
  for (auto first = ids.begin(); first != ids.end();) {
    const auto end = std::lower_bound(first, ids.end(), (*first / page + 1) * page);
    const Batch part =
        flowfiles.part(static_cast<std::size_t>(first - ids.begin()), static_cast<std::size_t>(end - first));
    members.add({part, {first, end}});
    record_starts_.insert(*first);
    first = end;
  }
}

void HeldInputStore::apply(const session::TriggerInputs::HeldChanges& changes, TimePoint now) {
  BinStore bins(table_);
  Bin bin = bin_ ? *bin_ : bins.create({}, now);
  BinMembers members = bins.members(bin);
  remove(members, changes.removed_ids);
  add(members, changes.added, changes.added_ids);
  bin.load += changes.added.load();
  bin.load -= changes.removed.load();

  const Bin* stored = bin_ ? &*bin_ : nullptr;
  if (bin.load.count > 0) {
    bins.store(bin, stored);
    bin_ = bin;
  } else {
    bins.close(bin, stored);
    bins.pop_front();
    bin_.reset();
  }
  bins.save();
}

}  // namespace sluice::processors
