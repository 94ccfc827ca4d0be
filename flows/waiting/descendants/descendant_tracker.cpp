#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/wait_id.hpp>
#include <sluice/flows/waiting/descendants/ancestor_releaser.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view descendants_prefix = "d";
constexpr std::string_view deadline_prefix = "e";
constexpr std::string_view fragments_prefix = "s";
constexpr std::string_view parent_prefix = "p";

/// Bounds the memory of one transaction when many leave at once.
constexpr std::size_t max_releases = 1024;

std::string key_of(std::string_view prefix, const Uuid& id) { return Encoder(prefix).uuid(id).take(); }
Uuid id_in(std::string_view key) { return Decoder(key.substr(key.size() - 16)).uuid(); }
std::string deadline_key(TimePoint time) { return Encoder(deadline_prefix).ordered_time(time).take(); }

/// The sum of the flowfiles' `record.count`. Nothing if they have none, or it is no count.
std::optional<std::int64_t> records_in(const Siblings& group) {
  constexpr AttributeKey key{"record.count"};
  constexpr std::int64_t most = std::int64_t{1} << 40U;
  std::optional<std::int64_t> sum;
  for (std::size_t index = 0; index < group.count; ++index) {
    const FlowFile flowfile = group[index];
    const AttributeValue value = flowfile.get(key);
    AttributeValue::Buffer buffer;
    const std::int64_t each = parse_integer(value.text(buffer)).value_or(-1);
    const bool is_count = each >= 0 && each <= most;
    if (!value.is_own) return is_count ? std::optional(each * static_cast<std::int64_t>(group.count)) : std::nullopt;
    if (is_count) sum = sum.value_or(0) + each;
  }
  return sum;
}

/// Whether any wait from `first` to `last` goes on.
bool has_wait_in(const Table& table, const Uuid& first, const Uuid& last) {
  const std::optional<std::string> key = table.seek(descendants_prefix, key_of(descendants_prefix, first));
  return key && id_in(*key) <= last;
}

void store_counts(Table& table, const Uuid& id, std::string descendants, TimePoint deadline) {
  table.put(key_of(descendants_prefix, id), {std::move(descendants)});
  table.put(key_of(deadline_key(deadline), id), {});
}

void erase_counts(Table& table, const Uuid& id, TimePoint deadline) {
  table.erase(key_of(descendants_prefix, id));
  table.erase(key_of(deadline_key(deadline), id));
}

/// Erases the pages of these waits, which have ended, unless others on them go on.
void erase_unused_pages(Table& table, std::vector<Uuid> ended) {
  std::ranges::sort(ended);
  for (auto id = ended.begin(); id != ended.end();) {
    const std::optional<Uuid> last = AncestorPage::last_for(table, *id);
    if (!last) return;
    if (!has_wait_in(table, *id, *last)) {
      const std::optional<AncestorPage> page = AncestorPage::load_for(table, *id);
      if (!page) {  // it was damaged, and has been set aside
        ++id;
        continue;
      }
      if (!has_wait_in(table, page->first(), *last)) page->erase(table);
    }
    id = std::upper_bound(id, ended.end(), *last);
  }
}

}  // namespace

bool DescendantTracker::is_empty() const { return !table_.first({}); }

void DescendantTracker::begin(const std::string& processor, const std::vector<std::string>& ignored_failures,
                              const session::DescendantWait& wait, TimePoint now) {
  const Descendants descendants{
      .processor = processor, .deadline = now + wait.timeout, .ignored_failures = ignored_failures};
  const std::string encoded = descendants.encode();
  AncestorPage::store(table_, wait.id, wait.flowfile);
  for (std::size_t index = 0; index < wait.flowfile.count; ++index) {
    const Uuid id = wait_id_at(wait.id, wait.flowfile, index);
    store_counts(table_, id, encoded, descendants.deadline);
    pending_[self_].waits[id];
  }
}

void DescendantTracker::move(const QueueName& queue, const Batch& batch, int sign) {
  SLUICE_ASSERT(sign == 1 || sign == -1);
  for (const Siblings& group : batch.groups()) {
    const Traits& traits = *group.traits;
    const std::int64_t change = sign * static_cast<std::int64_t>(group.count);
    if (traits.awaited_by) {
      for (const Uuid& id : *traits.awaited_by) pending_[home_of_wait(id)].waits[id].live[queue] += change;
    }
    bool is_binned = queue.kind == QueueName::Kind::parked;
    for (const Split* level = traits.fragment_of(); level != nullptr; level = level->outer.get(), is_binned = false) {
      if (!level->is_followed) continue;
      FragmentCounts& fragments = pending_[level->home].splits[level->id];
      (is_binned ? fragments.binned : fragments.others)[queue] += change;
    }
  }
}

void DescendantTracker::end(const FailureCause& exit, const Batch& batch, bool failed, int sign) {
  SLUICE_ASSERT(sign == 1 || sign == -1);
  const std::string label = exit.processor + '.' + exit.relationship;
  for (const Siblings& group : batch.groups()) {
    if (!group.traits->awaited_by) continue;
    const std::int64_t change = sign * static_cast<std::int64_t>(group.count);
    const std::optional<std::int64_t> records = records_in(group);
    for (const Uuid& id : *group.traits->awaited_by) {
      Descendants& descendants = pending_[home_of_wait(id)].waits[id];
      descendants.ended[label] += change;
      if (records) descendants.records[label] += sign * *records;
      for (const FailureMark& mark : marks_for(*group.traits, id))
        descendants.add(FailureCount{*mark.cause, true, change});
      if (!failed) continue;
      descendants.failed += change;
      descendants.add(FailureCount{exit, false, change});
    }
  }
}

void DescendantTracker::open_split(const LineageOrigin& origin) {
  // A job that starts over makes no more fragments of its earlier split.
  close_split(origin.parent);
  table_.put(key_of(parent_prefix, origin.parent), {Encoder().uuid(origin.seed).take()});
  pending_[self_].splits[origin.seed].is_open = true;
}

void DescendantTracker::close_split(const Uuid& parent) {
  const std::optional<StoredValue> split = table_.get(key_of(parent_prefix, parent));
  if (!split) return;
  table_.erase(key_of(parent_prefix, parent));
  pending_[self_].splits[Decoder(split->bytes).uuid()].is_open = false;
}

void DescendantTracker::add_remote_changes(std::string_view changes) { received_.add(CountChanges::decode(changes)); }

/// Puts the changes for other nodes into the effects, and returns the rest.
CountChanges DescendantTracker::take_local_changes(Effects& effects) {
  CountChanges own = std::exchange(received_, {});
  std::map<MemberId, CountChanges> elsewhere;
  for (auto& [home, changes] : std::exchange(pending_, {})) {
    (home == 0 || self_ == 0 || home == self_ ? own : elsewhere[home]).add(std::move(changes));
  }
  if (drain_target_ != 0) {
    std::erase_if(own.waits, [&](const auto& wait) {
      if (table_.get(key_of(descendants_prefix, wait.first))) return false;
      elsewhere[drain_target_].waits[wait.first].add(wait.second);
      return true;
    });
    std::erase_if(own.splits, [&](const auto& split) {
      if (split.second.is_open || table_.get(key_of(fragments_prefix, split.first))) return false;
      elsewhere[drain_target_].splits[split.first].add(split.second);
      return true;
    });
  }
  for (const auto& [home, changes] : elsewhere) effects.remote_changes[home] = changes.encode();
  return own;
}

void DescendantTracker::apply_split_change(const Uuid& id, const FragmentCounts& change, Effects& effects) {
  const std::string key = key_of(fragments_prefix, id);
  const std::optional<StoredValue> record = table_.get(key);
  FragmentCounts now = record ? FragmentCounts::decode(record->bytes) : FragmentCounts{};
  now.add(change);
  const bool is_open = now.is_open.value_or(false);
  if (!is_open && now.binned.empty() && now.others.empty()) return table_.erase(key);

  table_.put(key, {now.encode()});
  if (is_open) return;

  for (const auto& bin : now.binned) {
    const QueueName& merge = bin.first;
    if (!paths_.reassembles(merge.name)) continue;
    const auto may_come = [&](const auto& it) { return paths_.leads_to(it.first, merge.name); };
    const auto may_come_from_bin = [&](const auto& it) { return it.first != merge && may_come(it); };
    if (std::ranges::any_of(now.others, may_come) || std::ranges::any_of(now.binned, may_come_from_bin)) continue;

    // The merge is told only after a change that concerns it.
    const auto own = change.binned.find(merge);
    if (change.is_open || (own != change.binned.end() && own->second > 0) ||
        std::ranges::any_of(change.others, may_come) || std::ranges::any_of(change.binned, may_come_from_bin)) {
      effects.exhausted.emplace_back(merge.name, id);
    }
  }
}

DescendantTracker::Effects DescendantTracker::apply_changes() {
  Effects effects;
  CountChanges own = take_local_changes(effects);
  for (const auto& [id, change] : own.splits) apply_split_change(id, change, effects);
  AncestorReleaser releaser(table_, effects.releases, effects.unparked);
  std::vector<Uuid> ended;
  for (auto& [id, change] : own.waits) {
    const std::string key = key_of(descendants_prefix, id);
    const std::optional<StoredValue> record = table_.get(key);
    if (!record) continue;  // the flowfile that waited has left, and these run on by themselves

    Descendants descendants = Descendants::decode(record->bytes);
    descendants.apply(std::move(change));
    if (descendants.live.empty() && effects.releases.size() < max_releases) {
      erase_counts(table_, ended.emplace_back(id), descendants.deadline);
      releaser.release(id, std::move(descendants));
      continue;
    }
    if (descendants.live.empty()) {
      // It is due at once, so expire() releases it.
      table_.erase(key_of(deadline_key(std::exchange(descendants.deadline, TimePoint{})), id));
      table_.put(key_of(deadline_key(descendants.deadline), id), {});
    }
    table_.put(key, {descendants.encode()});
  }
  erase_unused_pages(table_, std::move(ended));
  return effects;
}

std::optional<TimePoint> DescendantTracker::next_deadline(TimePoint from) const {
  const auto key = table_.seek(deadline_prefix, deadline_key(from));
  if (!key) return std::nullopt;
  return Decoder(std::string_view(*key).substr(deadline_prefix.size())).ordered_time();
}

DescendantTracker::Effects DescendantTracker::expire(TimePoint from, TimePoint now) {
  Effects effects;
  AncestorReleaser releaser(table_, effects.releases, effects.unparked);
  std::vector<Uuid> ended;
  const std::string end = deadline_key(now + Duration(1));
  for (auto key = table_.seek(deadline_prefix, deadline_key(from));
       key && *key < end && effects.releases.size() < max_releases; key = table_.next(deadline_prefix, *key)) {
    table_.erase(*key);
    if (const std::optional<StoredValue> record = table_.get(key_of(descendants_prefix, id_in(*key)))) {
      Descendants descendants = Descendants::decode(record->bytes);
      erase_counts(table_, ended.emplace_back(id_in(*key)), descendants.deadline);
      releaser.release(ended.back(), std::move(descendants));
    }
  }
  erase_unused_pages(table_, std::move(ended));
  return effects;
}

std::optional<Ancestor> DescendantTracker::next(const Table& table, std::string& position) {
  while (const std::optional<std::string> key = table.next(deadline_prefix, position)) {
    position = *key;
    const Uuid id = id_in(*key);
    const std::optional<AncestorPage> page = AncestorPage::load_for(table, id);
    const auto descendants = table.get(key_of(descendants_prefix, id));
    if (page && descendants) return Ancestor{id, page->find(id).value(), Descendants::decode(descendants->bytes)};
  }
  return std::nullopt;
}

std::optional<std::pair<Ancestor, std::string>> DescendantTracker::take_ancestor(std::string& position) {
  const auto is_here = [&](const Uuid& id) { return table_.get(key_of(descendants_prefix, id)).has_value(); };
  while (std::optional<Ancestor> ancestor = next(table_, position)) {
    const auto& outer = ancestor->flowfile.traits->awaited_by;
    if (outer && std::ranges::any_of(*outer, is_here)) continue;
    withdraw(table_, ancestor->id, ancestor->descendants.deadline);
    std::string descendants = ancestor->descendants.encode();
    return std::pair(*std::move(ancestor), std::move(descendants));
  }
  return std::nullopt;
}

void DescendantTracker::adopt(const Uuid& id, std::string_view descendants, const Siblings& flowfile) {
  store_counts(table_, id, std::string(descendants), Descendants::decode(descendants).deadline);
  AncestorPage::store(table_, id, flowfile);
}

std::string DescendantTracker::take_splits() {
  CountChanges taken;
  for (auto key = table_.first(fragments_prefix); key && taken.splits.size() < max_releases;
       key = table_.next(fragments_prefix, *key)) {
    FragmentCounts counts = FragmentCounts::decode(table_.get(*key).value().bytes);
    if (counts.is_open) continue;
    taken.splits[id_in(*key)] = std::move(counts);
    table_.erase(*key);
  }
  return taken.splits.empty() ? "" : taken.encode();
}

void DescendantTracker::withdraw(Table& table, const Uuid& id, TimePoint deadline) {
  erase_counts(table, id, deadline);
  erase_unused_pages(table, {id});
}

}  // namespace sluice::waiting
