#include <algorithm>
#include <utility>

#include <sluice/flows/sdk/merging/bin_store.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>

namespace sluice {
namespace {

/// Removes the closed bin that is first in line.
void remove_front(BinStore& bins, const Bin& bin, const std::function<void(const Siblings&)>& take) {
  BinMembers members = bins.members(bin);
  for (std::uint64_t from = 0; const std::optional<MemberRecord> record = members.first(from);) {
    members.remove(*record, record->flowfiles.size());
    from = record->positions.front() + 1;
    std::ranges::for_each(record->flowfiles.groups(), take);
  }
  members.erase_marks();
  bins.pop_front();
}

}  // namespace

std::vector<BinSummary> summarize_open_bins(Table& state, std::uint64_t most) {
  std::vector<BinSummary> summaries;
  BinStore bins(state);
  bins.note_flush();  // starts a walk through all open bins, and changes nothing unless it is saved
  for (std::optional<Bin> bin; summaries.size() < most && (bin = bins.next_flushed());) {
    BinSummary& summary = summaries.emplace_back(BinSummary{bin->load, bin->opened});
    const BinMembers members = bins.members(*bin);
    if (const std::optional<MemberRecord> record = members.first()) summary.first = record->front();
    if (const auto& set = bin->fragment_set; set && set->count) {
      summary.fragments = set->count;
      summary.missing = members.marks(BinMembers::Mark::arrived).missing(set->first_index, *set->count);
    }
  }
  return summaries;
}

StoredBins::StoredBins(Table& state) : bins_(std::make_unique<BinStore>(state)) {}
StoredBins::~StoredBins() = default;

bool StoredBins::empty() const { return !bins_->front() && bins_->open_count() == 0; }

std::optional<Batch> StoredBins::take_open_bin() {
  const std::optional<Bin> bin = bins_->front() ? std::nullopt : bins_->oldest();
  if (!bin) return std::nullopt;
  bins_->close(*bin, &*bin);
  Batch members;
  remove_front(*bins_, *bin, [&](const Siblings& flowfiles) { members.append(flowfiles); });
  return members;
}

void StoredBins::take_all(const std::function<void(const Siblings&)>& take) {
  for (;;) {
    if (!bins_->front()) {
      const std::optional<Bin> open = bins_->oldest();
      if (!open) return;
      bins_->close(*open, &*open);
    }
    Bin bin = *bins_->front();
    const std::optional<FlowFile> bundle = std::exchange(bin.bundle, std::nullopt);
    bin.failure_reason = "its bin was being emptied by hand";
    bin.left_out_because.clear();
    bins_->store_front(bin);
    if (bundle) take(Siblings::of(*bundle));
    remove_front(*bins_, bin, take);
  }
}

void StoredBins::save() { bins_->save(); }

}  // namespace sluice
