#include <algorithm>
#include <map>

#include <sluice/flows/sdk/merging/bin_filler.hpp>
#include <sluice/flows/sdk/merging/merger.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

/// How many bins and records of members one call of tend() deals with, which bounds its transaction.
constexpr std::size_t max_effort = 1024;

constexpr AttributeKey missing_key{"merge.missing.fragments"};

/// Gives the bundle back the `fragment.*` attributes that the split overwrote.
void restore_outer_fragment(FlowFile& bundle, const Split& split) {
  if (split.covered.empty()) return;
  for (const auto* name : {"fragment.identifier", "fragment.index", "fragment.count", "segment.original.filename"}) {
    bundle.remove(name);
  }
  for (const auto& [name, value] : split.covered) bundle.set(name, value);
}

}  // namespace

Merger::Merger(Setup& setup, BinRules::Unit unit)
    : rules_(setup, unit), merged_(setup.relationship("merged")), original_(setup.relationship("original")) {}

Merger::Merger(Setup& setup, BinRules rules, Relationship joined, Relationship incomplete)
    : rules_(std::move(rules)), merged_(joined), original_(setup.relationship("original")), incomplete_(incomplete) {}

std::size_t Merger::gather(const Siblings& input, Step& step) const { return gather_groups(input, {}, step); }

std::size_t Merger::gather_groups(const Siblings& input, std::span<const Siblings> following, Step& step) const {
  BinStore bins(step.state());
  BinFiller filler(rules_, bins, step, [&](const FlowFile& flowfile) { return count_records(flowfile, step); });
  const std::size_t taken = filler.take(input, following);
  bins.save();
  return taken;
}

void Merger::notice(const Notice& notice, Step& step) const {
  BinStore bins(step.state());
  if (notice.kind == Notice::Kind::flush) {
    bins.note_flush();
  } else {
    bins.note_exhausted(notice.split);
  }
  bins.save();
}

std::optional<TimePoint> Merger::tend(Step& step, bool is_drained) const {
  BinStore bins(step.state());
  BinCloser closer(rules_, bins, step);
  bool has_more = true;
  for (std::size_t effort = 0; has_more; ++effort) {
    std::optional<Bin> bin = bins.front();
    if (!bin) {
      has_more = closer.close_next(is_drained);
    } else if (BinMembers members = bins.members(*bin);
               make_bundle(*bin, members, step) && release_members(*bin, members, step, effort)) {
      bins.pop_front();
    } else {
      bins.store_front(*bin);
      break;
    }
    if (effort >= max_effort || step.room() == 0 || step.is_overdue()) break;
  }
  bins.save();
  return has_more ? step.environment().now() : closer.deadline();
}

/// Returns whether the bin has its bundle, or will get none.
bool Merger::make_bundle(Bin& bin, BinMembers& members, Step& step) const {
  if (bin.bundle || !bin.failure_reason.empty() || is_incomplete(bin)) return true;

  // A job that throws is dropped, and so is one whose beginning the state has no record of.
  std::unique_ptr<BundleJob> job = std::move(job_);
  try {
    const bool is_new = !job || bin.attempt != attempt_;
    if (is_new) {
      step.content().discard();
      job = begin(members.first().value().front(), bin.load.count, step);
    }
    if (!job->resume(members, step)) {
      if (is_new) bin.attempt = attempt_ = step.environment().random_uuid();
      job_ = std::move(job);
      return false;
    }
    bin.bundle = finish_bundle(bin, *job, members, step);
  } catch (const Error& error) {
    step.content().discard();
    bin.failure_reason = fmt::format("its bin of {} cannot be merged: {}", bin.load.count, error.what());
  }
  return true;
}

FlowFile Merger::finish_bundle(Bin& bin, BundleJob& job, BinMembers& members, Step& step) const {
  const std::shared_ptr<const Split> split =
      bin.fragment_set && bin.fragment_set->split ? members.first().value().front().fragment_of() : nullptr;
  FlowFile bundle = split ? step.create_whole(*split) : step.create();
  BundleJob::LeftOut left_out = job.fill(bundle);
  if (split) restore_outer_fragment(bundle, *split);
  members.mark(BinMembers::Mark::left_out, left_out.positions);
  bin.left_out_because = std::move(left_out.reason);
  if (incomplete_) return bundle;

  const auto age = std::chrono::floor<std::chrono::milliseconds>(step.environment().now() - bin.opened);
  bundle.set("merge.count", std::to_string(bin.load.count));
  bundle.set("merge.bin.age", std::to_string(std::max<std::int64_t>(age.count(), 0)));
  bundle.set("merge.reason", bin.reason);
  if (rules_.unit == BinRules::Unit::records) bundle.set("merge.completion.reason", completion_reason(bin.reason));
  if (!bin.missing.empty()) {
    bundle.set(missing_key, bin.missing);
  } else if (bundle.get(missing_key)) {
    bundle.remove(missing_key);
  }
  return bundle;
}

/// Sends on as many of the record's members as there is room for, at least one, and returns their number.
std::size_t Merger::release(Bin& bin, const MemberRecord& record, const BinMembers& members, Step& step) const {
  std::optional<FragmentMarks> left_out;
  if (!bin.left_out_because.empty())
    left_out = members.marks_around(BinMembers::Mark::left_out, record.positions.front());
  std::map<const Traits*, std::shared_ptr<const Traits>> labelled;
  std::size_t released = 0;
  for (const Siblings& group : record.flowfiles.groups()) {
    if (step.room() == 0) break;
    Siblings leaving = group.part(0, std::min(group.count, step.room()));
    if (bin.bundle) {
      std::shared_ptr<const Traits>& traits = labelled[group.traits.get()];
      if (incomplete_) {
        traits = group.traits;
      } else if (!traits) {
        FlowFile model = group[0];
        model.set("merge.uuid", bin.bundle->uuid().text());
        traits = model.traits();
      }
      leaving.count = step.send_all({traits, leaving.storage, leaving.first, leaving.count}, original_);
      step.join(*bin.bundle, leaving);
    } else if (incomplete_ && bin.failure_reason.empty()) {
      leaving.count = step.send_all(leaving, *incomplete_);
    } else {
      step.fail_all(leaving, bin.failure_reason);
    }
    for (std::size_t index = 0; left_out && index < leaving.count; ++index) {
      if (left_out->has(record.positions[released + index]))
        step.fail_all(Siblings::of(step.clone(leaving[index])), bin.left_out_because);
    }
    released += leaving.count;
    if (leaving.count < group.count) break;
  }
  return released;
}

/// Returns whether all members have left, and the bundle with them.
bool Merger::release_members(Bin& bin, BinMembers& members, Step& step, std::size_t& effort) const {
  for (; const std::optional<MemberRecord> record = members.first(bin.next_position); ++effort) {
    if (step.room() == 0 || effort > max_effort) return false;
    members.remove(*record, release(bin, *record, members, step));
    bin.next_position = record->positions.front() + 1;
  }
  if (bin.fragment_set || !bin.left_out_because.empty()) members.erase_marks();
  if (bin.bundle) step.send(*bin.bundle, merged_);
  return true;
}

std::vector<RelationshipSpec> Merger::relationships() {
  return {{"merged", "The bundles. Each leaves with the last of its members."},
          {"original", "The members of each bundle."},
          {"failure",
           "The members of a bin that cannot be merged, and a fragment that comes twice or has no valid index."}};
}

std::vector<AttributeSpec> Merger::written_attributes() {
  return {{"merge.count", "How many flowfiles were in the bin."},
          {"merge.bin.age", "The milliseconds from the bin's first member to the merge."},
          {"merge.reason",
           "Why the bin closed: `MAX_ENTRIES_THRESHOLD_REACHED` (also a complete group of fragments), "
           "`MAX_BYTES_THRESHOLD_REACHED`, `MIN_THRESHOLDS_REACHED`, `TIMEOUT` (also the end of a single pass), "
           "`BIN_MANAGER_FULL`, `BIN_TERMINATION_SIGNAL`, `FRAGMENTS_MISSING`, or `UNSET` for a flowfile that is too "
           "large for any bin."},
          {std::string(missing_key.name()), "The indexes that an incomplete group was merged without, as `2, 5-7`."},
          {"merge.uuid", "On each original: the `uuid` of its bundle."}};
}

}  // namespace sluice
