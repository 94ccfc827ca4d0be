#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include <sluice/flows/sdk/merging/bin_cache.hpp>

namespace sluice {
namespace {

MemberRecord record_of(std::span<const BinCache::Member> members) {
  MemberRecord record;
  const auto rows = std::make_shared<std::vector<Row>>();
  rows->reserve(members.size());
  record.positions.reserve(members.size());
  for (const BinCache::Member& member : members) {
    rows->push_back(*member.row);
    record.positions.push_back(member.position);
  }
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    const std::shared_ptr<const Traits>& traits = members[first].siblings->traits;
    while (end < members.size() && members[end].siblings->traits == traits) ++end;
    record.flowfiles.append({traits, rows, first, end - first});
  }
  return record;
}

}  // namespace

void BinCache::load(const Uuid& id) {
  const auto [entry, is_new] = groups_.try_emplace(id);
  if (is_new && bins_.open_count() > 0) {
    for (const std::uint64_t bin : bins_.open_in(id)) {
      OpenBin& open = entry->second.emplace_back(OpenBin{bins_.open_bin(bin)});
      open.stored = open.bin;
    }
  }
  last_id_ = id;
  last_group_ = &entry->second;
}

BinCache::Group::iterator BinCache::open(const Uuid& group, TimePoint now) {
  Group& bins = this->group(group);
  ++new_count_;
  return bins.insert(bins.end(), {bins_.create(group, now)});
}

bool BinCache::mark_arrived(OpenBin& bin, std::uint64_t position) const {
  const std::uint64_t number = position / FragmentMarks::page_bits;
  auto page = bin.arrived.find(number);
  if (page == bin.arrived.end()) {
    page = bin.arrived.emplace(number, bins_.members(bin.bin).marks_around(BinMembers::Mark::arrived, position)).first;
  }
  if (page->second.has(position)) return false;
  page->second.add(position);
  return true;
}

void BinCache::store_members(OpenBin& open, bool needs_marks) const {
  if (!std::ranges::is_sorted(open.added, {}, &Member::position)) std::ranges::sort(open.added, {}, &Member::position);
  BinMembers members = bins_.members(open.bin);
  for (std::span<const Member> rest = open.added; !rest.empty();) {
    const std::uint64_t page = rest.front().position / MemberRecord::page_positions;
    const auto end = std::ranges::partition_point(
        rest, [&](const Member& member) { return member.position / MemberRecord::page_positions == page; });
    const MemberRecord record = record_of({rest.begin(), end});
    members.add(record);
    if (needs_marks) members.mark(BinMembers::Mark::arrived, record.positions);
    rest = {end, rest.end()};
  }
}

BinCache::OpenBin BinCache::take(Group::iterator bin) {
  OpenBin taken = std::move(*bin);
  group(taken.bin.group).erase(bin);
  if (!taken.stored) --new_count_;
  // The marks of a closed bin only serve to name the fragments that it lacks.
  store_members(taken, taken.bin.fragment_set && taken.bin.fragment_set->count != taken.bin.load.count);
  return taken;
}

void BinCache::flush() {
  for (auto& [id, group] : groups_) {
    for (OpenBin& open : group) {
      if (open.added.empty()) continue;
      store_members(open, open.bin.fragment_set.has_value());
      bins_.store(open.bin, open.stored ? &*open.stored : nullptr);
    }
  }
  groups_.clear();
  last_group_ = nullptr;
  new_count_ = 0;
}

}  // namespace sluice
