#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/merging/bin_filler.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

constexpr AttributeKey identifier_key{"fragment.identifier"};
constexpr AttributeKey index_key{"fragment.index"};
constexpr AttributeKey count_key{"fragment.count"};

/// Under steady input the number of bins is checked this seldom, so that a burst of many groups does not close every
/// bin early.
constexpr std::uint64_t eviction_period = 1000;

/// Each flowfile is offered to all the open bins of its group.
constexpr std::size_t max_bins_in_group = 64;

constexpr std::string_view full_by_count = "MAX_ENTRIES_THRESHOLD_REACHED";
constexpr std::string_view full_by_size = "MAX_BYTES_THRESHOLD_REACHED";
constexpr std::string_view full_enough = "MIN_THRESHOLDS_REACHED";
constexpr std::string_view terminated = "BIN_TERMINATION_SIGNAL";
constexpr std::string_view evicted = "BIN_MANAGER_FULL";
constexpr std::string_view too_old = "TIMEOUT";
constexpr std::string_view too_large = "UNSET";
constexpr std::string_view exhausted = "FRAGMENTS_MISSING";

/// Whether all siblings are certain to have this same value.
bool is_shared(const AttributeValue& value) { return !value || value.kind == AttributeValue::Kind::text; }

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

/// The split that the siblings' `fragment.*` attributes stand for; null if the flow has given them another meaning.
std::shared_ptr<const Split> split_described_by(const MemberRun& run, std::optional<std::uint64_t> count) {
  const FlowFile first = run.flowfiles[0];
  std::shared_ptr<const Split> split = first.fragment_of();
  if (!split || first.get(identifier_key).text() == split->id.text()) return split;
  for (std::size_t index = 0; index < run.positions.size(); ++index) {
    if (count != split->count || run.positions[index] != run.flowfiles[index].fragment_index()) return nullptr;
  }
  return split;
}

}  // namespace

std::string_view completion_reason(std::string_view reason) {
  if (reason == full_enough) return "Bin is full enough";
  if (reason == too_old) return "Bin has reached Max Bin Age";
  if (reason == evicted) return "Maximum number of bins has been exceeded";
  return reason == exhausted ? "Fragments are missing" : "Bin is full";
}

std::size_t BinFiller::refuse(const Siblings& input, std::string reason) {
  const std::size_t count = std::clamp<std::size_t>(step_.room(), 1, input.count);
  step_.fail_all(input.part(0, count), std::move(reason));
  return count;
}

BinFiller::Neighbours BinFiller::leading_neighbours(const Siblings& input) const {
  const bool may_terminate = rules_.termination && !rules_.defragments;
  bool may_differ = may_terminate || (rules_.correlation && !rules_.correlation->constant());
  const auto group_of = [&](const FlowFile& flowfile) {
    AttributeValue value;
    if (rules_.correlation) value = flowfile.get(rules_.correlation->text(flowfile));
    if (!value && rules_.defragments) value = flowfile.get(identifier_key);
    may_differ = may_differ || !is_shared(value);
    return Encoder().flag(rules_.defragments).flag(static_cast<bool>(value)).raw(value.text()).take();
  };
  const auto terminates = [&](const FlowFile& flowfile) { return may_terminate && rules_.termination->test(flowfile); };

  const std::string group = group_of(input[0]);
  if (terminates(input[0])) return {input.part(0, 1), digest(group), true};

  const std::size_t most = std::min<std::uint64_t>(
      {input.count, MemberRun::page_positions, rules_.defragments ? input.count : rules_.maximum.count});
  std::size_t count = may_differ ? 1 : most;
  try {
    while (count < most && group_of(input[count]) == group && !terminates(input[count])) ++count;
  } catch (const Error&) {
    // That flowfile fails when it is the first.
    return {input.part(0, count), digest(group)};
  }
  return {input.part(0, count), digest(group)};
}

std::size_t BinFiller::take(const Siblings& input, const RecordCounter& count_records) {
  Neighbours neighbours;
  try {
    neighbours = leading_neighbours(input);
  } catch (const Error& error) {
    return refuse(input.part(0, 1), fmt::format("no bin can be chosen for it: {}", error.what()));
  }
  if (rules_.defragments) return defragment(neighbours);

  const std::size_t taken =
      rules_.unit == BinRules::Unit::records ? pack_records(neighbours, count_records) : pack(neighbours);
  // Input has opened at most so many bins since the last time, and a limit that was lowered is reached by degrees.
  if (bins_.count_input(taken, eviction_period)) {
    for (std::uint64_t closed = 0; closed <= eviction_period && evict();) ++closed;
  }
  return taken;
}

std::size_t BinFiller::pack(const Neighbours& input) {
  const std::uint64_t size = input.flowfiles[0].size();
  const bool is_too_large = size > rules_.maximum.bytes;
  const std::vector<std::uint64_t> ids = is_too_large ? std::vector<std::uint64_t>() : bins_.open_in(input.group);
  const bool starts_anew = input.terminates && rules_.insertion != BinRules::Insertion::last_in_bin;

  std::optional<Bin> bin;
  std::optional<std::uint64_t> room_elsewhere;
  std::size_t passed_over = 0;
  for (auto id = ids.begin(); id != ids.end() && !bin && !starts_anew; ++id) {
    Bin candidate = bins_.open_bin(*id);
    // The maximums may have been lowered since it was filled.
    if (close_if_full(candidate)) continue;
    const std::uint64_t room = rules_.maximum.bytes - candidate.load.bytes;
    if (size <= room) {
      bin = std::move(candidate);
    } else {
      room_elsewhere = std::max(room, room_elsewhere.value_or(0));
      ++passed_over;
    }
  }
  if (starts_anew ? !ids.empty() : !bin && passed_over >= max_bins_in_group) {
    const Bin oldest = bins_.open_bin(bins_.open_in(input.group).front());
    close(oldest, starts_anew ? terminated : oldest.is_ready ? full_enough : evicted);
  }
  if (!bin) bin = bins_.create(input.group, step_.environment().now());

  const std::size_t taken = add(*bin, input.flowfiles, room_elsewhere);
  if (is_too_large) {
    close(*bin, too_large);
  } else if (input.terminates && rules_.insertion != BinRules::Insertion::first_in_new_bin) {
    close(*bin, terminated);
  } else {
    close_if_full(*bin);
  }
  return taken;
}

/// A group has one open bin, whose last member may take it past the maximums.
std::size_t BinFiller::pack_records(const Neighbours& input, const RecordCounter& count_records) {
  std::optional<Bin> bin;
  Bin before;
  MemberRun run;
  do {
    const FlowFile flowfile = input.flowfiles[run.positions.size()];
    RecordCount found;
    try {
      found = count_records(flowfile);
    } catch (const Error& error) {
      if (bin) break;
      return refuse(input.flowfiles.part(0, 1), error.what());
    }
    const Uuid group = digest(Encoder().uuid(input.group).uuid(found.schema).take());
    if (!bin) {
      const std::vector<std::uint64_t> ids = bins_.open_in(group);
      bin = before = ids.empty() ? bins_.create(group, step_.environment().now()) : bins_.open_bin(ids.front());
    }
    if (group != bin->group) break;
    run.positions.push_back(bin->load.count);
    bin->load += {1, flowfile.size()};
    bin->records += found.records;
  } while (run.positions.size() < input.flowfiles.count && bin->load.count % MemberRun::page_positions != 0 &&
           bin->records < rules_.maximum.count && bin->load.bytes < rules_.maximum.bytes && !step_.is_overdue());
  run.flowfiles = input.flowfiles.part(0, run.positions.size());
  store(*bin, before, run);
  close_if_full(*bin);
  return run.positions.size();
}

void BinFiller::store(Bin& bin, const Bin& before, const MemberRun& run) {
  bin.is_ready = bin.is_ready || (count_in(bin) >= rules_.minimum.count && bin.load.bytes >= rules_.minimum.bytes);
  bins_.members(bin).add(run);
  bins_.store(bin, before.load.count > 0 ? &before : nullptr);
}

bool BinFiller::close_if_full(const Bin& bin) {
  const bool has_all_bytes = bin.load.bytes >= rules_.maximum.bytes;
  if (!has_all_bytes && count_in(bin) < rules_.maximum.count) return false;
  close(bin, has_all_bytes ? full_by_size : full_by_count);
  return true;
}

/// Adds the first flowfile, and those after it for which this is still the first bin with room.
std::size_t BinFiller::add(Bin& bin, const Siblings& input, std::optional<std::uint64_t> room_elsewhere) {
  const Bin before = bin;
  const std::uint64_t head_size = input.traits->head.size();
  MemberRun run;
  for (const Row& row : input.rows()) {
    const std::uint64_t size = head_size + row.length;
    const bool belongs = bin.load.count < rules_.maximum.count && bin.load.bytes < rules_.maximum.bytes &&
                         size <= rules_.maximum.bytes - bin.load.bytes && size > room_elsewhere &&
                         bin.load.count % MemberRun::page_positions != 0;
    if (!belongs && !run.positions.empty()) break;
    run.positions.push_back(bin.load.count);
    bin.load += {1, size};
  }
  run.flowfiles = input.part(0, run.positions.size());
  store(bin, before, run);
  return run.positions.size();
}

std::size_t BinFiller::defragment(const Neighbours& input) {
  const FlowFile first = input.flowfiles[0];
  const AttributeValue first_index = first.get(index_key);
  const AttributeValue stated_count = first.get(count_key);
  const std::vector<std::uint64_t> ids = bins_.open_in(input.group);
  std::optional<std::uint64_t> position = whole_number(first_index);
  // Records need no order, so fragments of them that have no index go in as they come.
  if (!first_index && first.get(identifier_key) && rules_.unit == BinRules::Unit::records) {
    position = ids.empty() ? 0 : bins_.open_bin(ids.front()).load.count;
  }
  const std::optional<std::uint64_t> count = whole_number(stated_count);
  const Siblings flowfiles = is_shared(stated_count) ? input.flowfiles : input.flowfiles.part(0, 1);
  if (!position) return refuse(flowfiles, no_number(index_key, first_index));
  if (stated_count && !count) return refuse(flowfiles, no_number(count_key, stated_count));

  Bin bin = ids.empty() ? bins_.create(input.group, step_.environment().now()) : bins_.open_bin(ids.front());
  const Bin before = bin;
  Bin::FragmentSet& set = bin.fragment_set ? *bin.fragment_set : bin.fragment_set.emplace();
  const std::optional<std::uint64_t> expected = count ? count : set.count;

  // Either new fragments up to the one that completes the group, or repeated ones.
  BinMembers members = bins_.members(bin);
  const FragmentMarks arrived = members.marks_around(BinMembers::Mark::arrived, *position);
  const bool is_repeated = arrived.has(*position);
  MemberRun run{{}, {*position}};
  while (run.positions.size() < flowfiles.count &&
         (is_repeated || !expected || bin.load.count + run.positions.size() < *expected)) {
    const std::optional<std::uint64_t> next = whole_number(flowfiles[run.positions.size()].get(index_key));
    if (next <= run.positions.back() || *next / MemberRun::page_positions != *position / MemberRun::page_positions)
      break;
    if (arrived.has(*next) != is_repeated) break;
    run.positions.push_back(*next);
  }
  run.flowfiles = flowfiles.part(0, run.positions.size());
  if (is_repeated) return refuse(run.flowfiles, "its group already has a fragment with this fragment.index");

  if (set.count && expected != set.count) {
    bin.failure_reason =
        fmt::format("the fragments of its group disagree on fragment.count: {} or {}", *set.count, *expected);
  }
  set.count = expected;
  const std::shared_ptr<const Split> split = split_described_by(run, count);
  const bool is_of_split = split && (ids.empty() || set.split == split->id);
  set.split = is_of_split ? std::optional(split->id) : std::nullopt;
  set.is_followed = is_of_split && split->is_followed;
  set.first_index = std::min({set.first_index, *position, is_of_split ? split->first_index : *position});

  bin.load += run.flowfiles.load();
  members.add(run);
  members.mark(BinMembers::Mark::arrived, run.positions);
  bins_.store(bin, ids.empty() ? nullptr : &before);
  if (expected && bin.load.count >= *expected) close(bin, full_by_count);
  return run.positions.size();
}

void BinFiller::close(Bin bin, std::string_view reason, std::string_view why) {
  bin.reason = reason;
  if (bin.fragment_set && bin.failure_reason.empty() && bin.fragment_set->count != bin.load.count) {
    const std::optional<std::uint64_t> count = bin.fragment_set->count;
    bin.missing =
        bins_.members(bin).marks(BinMembers::Mark::arrived).missing(bin.fragment_set->first_index, count.value_or(0));
    if (count && bin.load.count > *count) {
      bin.failure_reason =
          fmt::format("its group has {} fragments, but a fragment.count of {}", bin.load.count, *count);
    } else if (!rules_.merges_incomplete) {
      const std::string lack = count ? fmt::format("its group lacks {} of {} fragments (fragment.index {})",
                                                   *count - bin.load.count, *count, bin.missing)
                                     : "no fragment of its group has a fragment.count";
      bin.failure_reason = fmt::format("{}, and {}; to merge what there is, set Missing Fragments to merge", lack, why);
    } else if (!count) {
      bin.missing += bin.missing.empty() ? "unknown" : ", unknown";
    }
  }
  bins_.close(bin);
}

bool BinFiller::evict() {
  if (rules_.defragments || bins_.open_count() <= rules_.max_bins) return false;
  if (std::optional<Bin> ready = bins_.oldest_ready()) {
    close(std::move(*ready), full_enough);
  } else {
    close(bins_.oldest().value(), evicted);
  }
  return true;
}

bool BinFiller::close_next(bool is_drained) {
  if (std::optional<Bin> bin = bins_.next_exhausted()) {
    close(std::move(*bin), exhausted, "no more can come");
    return true;
  }
  if (std::optional<Bin> bin = is_drained ? bins_.oldest_ready() : std::nullopt) {
    close(std::move(*bin), full_enough);
    return true;
  }
  if (std::optional<Bin> bin = bins_.next_flushed()) {
    if (!bin->fragment_set || !bin->fragment_set->is_followed) close(std::move(*bin), too_old, "the input has ended");
    return true;
  }
  if (const std::optional<TimePoint> due = deadline(); due && *due <= step_.environment().now()) {
    close(bins_.oldest().value(), too_old, "it has reached Max Bin Age");
    return true;
  }
  return is_drained && evict();
}

std::optional<TimePoint> BinFiller::deadline() {
  const std::optional<Bin> oldest = rules_.max_age ? bins_.oldest() : std::nullopt;
  return oldest ? std::optional(oldest->opened + *rules_.max_age) : std::nullopt;
}

}  // namespace sluice
