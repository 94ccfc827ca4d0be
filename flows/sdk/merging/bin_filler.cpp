#include <algorithm>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/merging/bin_filler.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

using namespace merge_reason;

constexpr AttributeKey identifier_key{"fragment.identifier"};
constexpr AttributeKey index_key{"fragment.index"};
constexpr AttributeKey count_key{"fragment.count"};

/// Under steady input the number of bins is checked this seldom, so that a burst of many groups does not close every
/// bin early.
constexpr std::uint64_t eviction_period = 1000;

/// Each flowfile is offered to all the open bins of its group.
constexpr std::size_t max_bins_in_group = 64;

/// The clock is read once for this many flowfiles.
constexpr std::size_t clock_period = 256;

std::optional<std::uint64_t> whole_number(const AttributeValue& value) {
  if (value.kind == AttributeValue::Kind::number) return value.number;
  if (value.kind != AttributeValue::Kind::text || value.view.starts_with('-') || value.view.starts_with('+')) return {};
  return parse_integer(value.view);
}

std::string no_number(AttributeKey key, const AttributeValue& value) {
  if (!value) return fmt::format("it cannot be defragmented, since it has no {}", key.name());
  return fmt::format("it cannot be defragmented, since its {} is '{}' and not a whole number", key.name(),
                     printable(value.text().substr(0, 100)));
}

}  // namespace

BinFiller::BinFiller(const BinRules& rules, BinStore& bins, Step& step, RecordCounter count_records)
    : rules_(rules), bins_(bins), step_(step), count_records_(std::move(count_records)) {}

std::size_t BinFiller::take(const Siblings& input, std::span<const Siblings> following) {
  if (take(input) == input.count) {
    for (const Siblings& siblings : following) {
      if (take(siblings) < siblings.count) break;
    }
  }
  cache_.flush();
  return taken_;
}

std::size_t BinFiller::take(const Siblings& siblings) {
  known_ = {};
  const std::size_t taken_before = taken_;
  FlowFile flowfile = siblings[0];
  for (const Row& row : siblings.rows()) {
    if (taken_ > 0 && must_end()) break;
    flowfile.move_to(row);
    take(flowfile, {&siblings, &row});
    ++taken_;
    if (rules_.defragments || !bins_.count_input(1, eviction_period) || cache_.open_count() <= rules_.max_bins)
      continue;
    // Input has opened at most so many bins since the last time, and a limit that was lowered is reached by degrees.
    cache_.flush();
    for (std::uint64_t closed = 0; closed <= eviction_period && closer_.evict();) ++closed;
  }
  send_refused();
  return taken_ - taken_before;
}

bool BinFiller::must_end() {
  if (has_refused_ && refused_.count >= step_.room()) return true;
  return (rules_.unit == BinRules::Unit::records || taken_ % clock_period == 0) && step_.is_overdue();
}

void BinFiller::take(const FlowFile& flowfile, Member member) {
  Uuid group;
  bool terminates = false;
  try {
    group = known_.group ? *known_.group : group_of(flowfile);
    terminates = rules_.termination && !rules_.defragments && rules_.termination->test(flowfile);
  } catch (const Error& error) {
    return refuse(member, fmt::format("no bin can be chosen for it: {}", error.what()));
  }
  if (rules_.defragments) return defragment(flowfile, member, group);
  if (rules_.unit == BinRules::Unit::records) return pack_records(flowfile, member, group);
  pack(flowfile, member, group, terminates);
}

Uuid BinFiller::group_of(const FlowFile& flowfile) {
  AttributeValue value;
  if (rules_.correlation) value = flowfile.get(rules_.correlation->text(flowfile, name_buffer_));
  const bool may_differ = value.is_own || (rules_.correlation && !rules_.correlation->constant());
  if (!value && rules_.defragments) value = flowfile.get(identifier_key);
  AttributeValue::Buffer buffer;
  group_text_.assign({static_cast<char>(rules_.defragments), static_cast<char>(static_cast<bool>(value))});
  const Uuid group = digest(group_text_.append(value.text(buffer)));
  if (!may_differ && !value.is_own) known_.group = group;
  return group;
}

void BinFiller::refuse(const Member& member, std::string reason) {
  const auto index = static_cast<std::size_t>(member.row - member.siblings->rows().data());
  if (refused_.first + refused_.count != member.siblings->first + index || reason != refusal_) send_refused();
  if (refused_.count == 0) refused_ = member.siblings->part(index, 0);
  ++refused_.count;
  refusal_ = std::move(reason);
  has_refused_ = true;
}

void BinFiller::send_refused() {
  if (refused_.count > 0) step_.fail_all(std::exchange(refused_, {}), refusal_);
}

/// The flowfile joins the oldest bin of its group that has room for it.
void BinFiller::pack(const FlowFile& flowfile, Member member, const Uuid& group, bool terminates) {
  const std::uint64_t size = flowfile.size();
  const bool is_too_large = size > rules_.maximum.bytes;
  const bool starts_anew = terminates && rules_.insertion != BinRules::Insertion::last_in_bin;
  BinCache::Group& bins = cache_.group(group);
  auto bin = is_too_large || starts_anew ? bins.end() : bins.begin();
  while (bin != bins.end()) {
    const auto candidate = bin++;
    // The maximums may have been lowered since it was filled.
    if (close_if_full(candidate) || size > rules_.maximum.bytes - candidate->bin.load.bytes) continue;
    bin = candidate;
    break;
  }
  if (bin == bins.end()) {
    if (!is_too_large && (starts_anew ? !bins.empty() : bins.size() >= max_bins_in_group)) {
      close(bins.begin(), starts_anew ? terminated : bins.front().bin.is_ready ? full_enough : evicted);
    }
    bin = cache_.open(group, step_.environment().now());
  }
  add(bin, member, size);
  if (is_too_large) {
    close(bin, too_large);
  } else if (terminates && rules_.insertion != BinRules::Insertion::first_in_new_bin) {
    close(bin, terminated);
  } else {
    close_if_full(bin);
  }
}

/// A group has one open bin for each schema, whose last member may take it past the maximums.
void BinFiller::pack_records(const FlowFile& flowfile, Member member, const Uuid& group) {
  RecordCount found;
  try {
    found = count_records_(flowfile);
  } catch (const Error& error) {
    return refuse(member, error.what());
  }
  const Uuid id = digest(Encoder().uuid(group).uuid(found.schema).take());
  BinCache::Group& bins = cache_.group(id);
  const auto bin = bins.empty() ? cache_.open(id, step_.environment().now()) : bins.begin();
  bin->bin.records += found.records;
  add(bin, member, flowfile.size());
  close_if_full(bin);
}

void BinFiller::add(OpenBin bin, Member member, std::uint64_t size) {
  Bin& filled = bin->bin;
  member.position = filled.load.count;
  bin->added.push_back(member);
  filled.load += {1, size};
  filled.is_ready =
      filled.is_ready || (count_in(filled) >= rules_.minimum.count && filled.load.bytes >= rules_.minimum.bytes);
}

void BinFiller::defragment(const FlowFile& flowfile, Member member, const Uuid& group) {
  BinCache::Group& bins = cache_.group(group);
  const AttributeValue index = flowfile.get(index_key);
  std::optional<std::uint64_t> position = whole_number(index);
  // Records need no order, so fragments of them that have no index go in as they come.
  if (!index && rules_.unit == BinRules::Unit::records && flowfile.get(identifier_key)) {
    position = bins.empty() ? 0 : bins.front().bin.load.count;
  }
  if (!known_.stated_count || known_.stated_count->is_own) {
    known_.stated_count = flowfile.get(count_key);
    known_.count = whole_number(*known_.stated_count);
  }
  if (!position) return refuse(member, no_number(index_key, index));
  if (*known_.stated_count && !known_.count) return refuse(member, no_number(count_key, *known_.stated_count));

  const auto open = bins.empty() ? cache_.open(group, step_.environment().now()) : bins.begin();
  if (!cache_.mark_arrived(*open, *position))
    return refuse(member, "its group already has a fragment with this fragment.index");
  member.position = *position;
  open->added.push_back(member);

  Bin& bin = open->bin;
  Bin::FragmentSet& set = bin.fragment_set ? *bin.fragment_set : bin.fragment_set.emplace();
  if (set.count && known_.count && known_.count != set.count) {
    bin.failure_reason =
        fmt::format("the fragments of its group disagree on fragment.count: {} or {}", *set.count, *known_.count);
  }
  if (known_.count) set.count = known_.count;
  const Split* split = split_described_by(flowfile, member);
  const bool is_of_split = split != nullptr && (bin.load.count == 0 || set.split == split->id);
  set.split = is_of_split ? std::optional(split->id) : std::nullopt;
  set.is_followed = is_of_split && split->is_followed;
  set.first_index = std::min({set.first_index, *position, is_of_split ? split->first_index : *position});
  bin.load += {1, flowfile.size()};
  if (set.count && bin.load.count >= *set.count) close(open, full_by_count);
}

/// The split that the flowfile's `fragment.*` attributes stand for; null if the flow has given them another meaning.
const Split* BinFiller::split_described_by(const FlowFile& flowfile, const Member& member) {
  const Split* split = member.siblings->traits->fragment_of();
  if (split == nullptr) return nullptr;
  std::optional<bool> names_split = known_.names_own_split;
  if (!names_split) {
    const AttributeValue identifier = flowfile.get(identifier_key);
    AttributeValue::Buffer buffer;
    Uuid::Text id;
    names_split = identifier.text(buffer) == split->id.text(id);
    if (!identifier.is_own) known_.names_own_split = names_split;
  }
  return *names_split || (known_.count == split->count && member.position == flowfile.fragment_index()) ? split
                                                                                                        : nullptr;
}

bool BinFiller::close_if_full(OpenBin bin) {
  const bool has_all_bytes = bin->bin.load.bytes >= rules_.maximum.bytes;
  if (!has_all_bytes && count_in(bin->bin) < rules_.maximum.count) return false;
  close(bin, has_all_bytes ? full_by_size : full_by_count);
  return true;
}

void BinFiller::close(OpenBin bin, std::string_view reason) {
  BinCache::OpenBin taken = cache_.take(bin);
  closer_.close(std::move(taken.bin), taken.stored ? &*taken.stored : nullptr, reason);
}

}  // namespace sluice
