#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include <sluice/actors/processors/drivers/batch_groups.hpp>
#include <sluice/actors/processors/retry_rules.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/merging/bin_cache.hpp>

namespace sluice::processors {
namespace {

constexpr std::uint64_t max_index = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t max_closed_at_once = 1000;
constexpr std::size_t max_shown_name = 100;

/// In a receipt, a member has this seed, and as its serial the number of members before it. Bin::next_position is that
/// number for the first member that has not been released.
Uuid seed_of(const Bin& bin) { return {bin.group.high, bin.id}; }

/// The members whose indexes share a page.
struct Page {
  std::vector<MemberRecord> stored;
  MemberRecord sorted;
};

/// The first page with a member from that index on.
std::optional<Page> read_page(const BinMembers& members, std::uint64_t from) {
  Page page;
  const auto number = [](const MemberRecord& it) { return it.positions.front() / MemberRecord::page_positions; };
  while (std::optional<MemberRecord> record = members.first(from)) {
    if (!page.stored.empty() && number(*record) != number(page.stored.front())) break;
    from = record->positions.front() + 1;
    page.stored.push_back(*std::move(record));
  }
  if (page.stored.empty()) return std::nullopt;
  if (page.stored.size() == 1) {
    page.sorted = page.stored.front();
    return page;
  }
  std::vector<std::pair<std::uint64_t, Siblings>> all;
  for (const MemberRecord& record : page.stored) {
    auto position = record.positions.begin();
    for (const Siblings& group : record.flowfiles.groups()) {
      for (std::size_t row = 0; row < group.count; ++row) all.emplace_back(*position++, group.part(row, 1));
    }
  }
  std::ranges::sort(all, {}, &std::pair<std::uint64_t, Siblings>::first);
  for (auto& [position, flowfile] : all) {
    page.sorted.positions.push_back(position);
    page.sorted.flowfiles.append(std::move(flowfile));
  }
  return page;
}

std::string message_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (...) {
    return message_in_flight();
  }
}

std::string name_of(const BatchSink::GroupMember& member) { return quote(member.group.substr(0, max_shown_name)); }

/// Puts flowfiles into the open bins.
class GroupParker {
 public:
  GroupParker(BinStore& bins, TimePoint now) : bins_(bins), now_(now) {}

  /// The flowfile must outlive finish(). Throws Error if it cannot be a member.
  void add(const BatchSink::GroupMember& member, const Siblings& siblings, const Row& row, std::uint64_t retries) {
    if (member.count == 0) throw Error("the group {} is said to have no members", name_of(member));
    if (member.index > max_index)
      throw Error("the index {} in the group {} is too large", member.index, name_of(member));
    if (!id_ || member.group != name_) id_ = digest(name_ = member.group);
    BinCache::Group& group = cache_.group(*id_);
    const auto open = group.empty() ? cache_.open(*id_, now_) : group.begin();
    Bin& bin = open->bin;
    if (!bin.fragment_set) bin.fragment_set = Bin::FragmentSet{.count = member.count};

    if (!cache_.mark_arrived(*open, member.index)) {
      const std::string reason =
          fmt::format("the group {} has two flowfiles with the index {}", name_of(member), member.index);
      fail(bin, reason);
      if (open->added.empty()) bins_.store(bin, &*open->stored);  // the cache stores only the bins that have grown
      throw Error(reason);
    }
    Bin::FragmentSet& set = *bin.fragment_set;
    if (set.count != member.count) {
      fail(bin, fmt::format("the flowfiles of the group {} disagree on how many they are: {} or {}", name_of(member),
                            *set.count, member.count));
    }
    open->added.push_back({&siblings, &row, member.index});
    set.first_index = std::min(set.first_index, member.index);
    bin.load += {1, siblings.traits->head.size() + row.length};
    bin.retries = std::max(bin.retries, retries);
    if (bin.load.count < set.count || !bin.failure_reason.empty()) return;
    const BinCache::OpenBin taken = cache_.take(open);
    bins_.close(taken.bin, taken.stored ? &*taken.stored : nullptr);
  }

  void finish() {
    cache_.flush();
    bins_.save();
  }

 private:
  /// The bin stays open until the run has ended, so that the members which come with these are refused with them.
  static void fail(Bin& bin, std::string reason) {
    if (bin.failure_reason.empty()) bin.failure_reason = std::move(reason);
    bin.is_ready = true;
  }

  BinStore& bins_;
  BinCache cache_{bins_};
  TimePoint now_;
  std::string name_;
  std::optional<Uuid> id_;  ///< of `name_`
};

bool is_alone(const std::optional<BatchSink::GroupMember>& member) { return !member || member->count == 1; }

}  // namespace

BatchGroups::BatchGroups(const BatchSink& sink, BatchTask& task, DriverRun& run)
    : sink_(sink), task_(task), run_(run), bins_(run.session.state()) {}

bool BatchGroups::stands_alone(const BatchSink& sink, const FlowFile& flowfile) {
  try {
    return is_alone(sink.group_of(flowfile));
  } catch (...) {
    return false;  // park() meets the same
  }
}

BatchDecision BatchGroups::park(UpcomingInput input) {
  BatchDecision decision;
  run_.session.run([&] {
    GroupParker parker(bins_, run_.session.environment().now());
    std::deque<Siblings> seen;
    for (bool goes_on = true; goes_on && seen.emplace_back(input.next()).count > 0;) {
      const Siblings& siblings = seen.back();
      const Row* row = siblings.rows().data();
      goes_on = run_.session.for_each(siblings, [&](const FlowFile& flowfile) {
        try {
          const std::optional<BatchSink::GroupMember> member = sink_.group_of(flowfile);
          if (is_alone(member) || task_.find(siblings.traits->seed, row->serial)) return false;
          parker.add(*member, siblings, *row++, input.retries);
          ++decision.count;
          return true;
        } catch (...) {
          fault_in_flight();
          // A later flowfile is the first of the next call.
          if (decision.count == 0) decision = {.count = 1, .refusal = refusal_in_flight()};
          return false;
        }
      });
    }
    parker.finish();
  });
  if (decision.count == 0) throw Error("the processor's group_of() gave two answers for one flowfile");
  return decision;
}

std::optional<TimePoint> BatchGroups::tend_at() {
  if (has_closed() || bins_.oldest_ready()) return TimePoint{};
  const std::optional<Duration> timeout = sink_.group_timeout();
  const std::optional<Bin> oldest = timeout ? bins_.oldest() : std::nullopt;
  return oldest ? std::optional(oldest->opened + *timeout) : std::nullopt;
}

void BatchGroups::close_failed() {
  const std::optional<Duration> timeout = sink_.group_timeout();
  const TimePoint now = run_.session.environment().now();
  for (std::size_t count = 0; count < max_closed_at_once; ++count) {
    std::optional<Bin> stored = bins_.oldest_ready();
    if (!stored && timeout) stored = bins_.oldest();
    if (!stored || (!stored->is_ready && stored->opened + *timeout > now)) break;
    Bin bin = *stored;
    if (!bin.is_ready) {
      const Bin::FragmentSet& set = bin.fragment_set.value();
      bin.failure_reason =
          fmt::format("only {} of the {} flowfiles of its group came within {}; missing are the indexes {}",
                      bin.load.count, *set.count, to_text(*timeout),
                      bins_.members(bin).marks(BinMembers::Mark::arrived).missing(set.first_index, *set.count));
    }
    bins_.close(bin, &*stored);
  }
  bins_.save();
}

void BatchGroups::fill(BatchFiller& batch) const {
  for (std::uint64_t place = 0; const std::optional<Bin> bin = bins_.closed(place); ++place) {
    std::uint64_t serial = bin->next_position;
    if (!bin->failure_reason.empty() || task_.find(seed_of(*bin), serial)) return;
    const BinMembers members = bins_.members(*bin);
    std::optional<Page> page = read_page(members, 0);
    if (!page) throw Outage("a stored group is damaged: it has no members. Purge the processor's parked flowfiles");
    if (!batch.begin_part(page->sorted.front(), bin->load)) return;
    while (page) {
      for (const Siblings& group : page->sorted.flowfiles.groups()) {
        run_.session.for_each(group, [&](const FlowFile& flowfile) {
          batch.write(flowfile, seed_of(*bin), serial++);
          return true;
        });
      }
      page = serial < bin->load.count ? read_page(members, page->sorted.positions.back() + 1) : std::nullopt;
    }
  }
}

/// What has been decided for the bin before, if anything.
std::optional<BatchDecision> BatchGroups::recall(const Bin& bin) {
  if (!bin.failure_reason.empty()) {
    const bool knows_cause = task_.group_refusal.first == bin.id && task_.group_refusal.second;
    return BatchDecision{
        .count = 1,
        .refusal = knows_cause ? task_.group_refusal.second : std::make_exception_ptr(Error(bin.failure_reason))};
  }
  if (!last_committed_) {
    last_committed_.emplace();
    if (task_.last_committed()) last_committed_->add(task_.last_committed());
  }
  if (const auto cover = last_committed_->find(seed_of(bin), bin.next_position)) {
    return BatchDecision{1, cover->receipt, cover->index};
  }
  const std::optional<ReceiptIndex::Cover> cover = task_.find(seed_of(bin), bin.next_position);
  if (!cover) return std::nullopt;
  last_committed_.reset();
  return task_.recover(run_, *cover);
}

/// Routes or refuses the members of the first closed bin while there is room. Returns whether all have left.
bool BatchGroups::release(Bin bin, BatchDecision decision) {
  session::ProcessSession& session = run_.session;
  BinMembers members = bins_.members(bin);
  if (decision.refusal && bin.failure_reason.empty()) {
    // This is stored only once a member has left. Until then the group may be written again.
    bin.failure_reason = "its group was refused: " + message_of(decision.refusal);
    task_.group_refusal = {bin.id, decision.refusal};
  }
  for (std::uint64_t from = 0; session.room() > 0 && (from == 0 || !session.is_overdue());) {
    const std::optional<Page> page = read_page(members, from);
    std::size_t released = 0;
    std::exception_ptr thrown;
    run_.retries->before_call(bin.retries);
    for (std::size_t group = 0; page && !thrown && group < page->sorted.flowfiles.groups().size(); ++group) {
      std::size_t done = 0;
      try {
        task_.route(run_, page->sorted.flowfiles.groups()[group], decision, done, true);
      } catch (...) {
        thrown = std::current_exception();
      }
      released += done;
    }
    run_.retries->after_call(bin.retries);

    bin.next_position += released;
    const bool is_empty = !page || bin.next_position >= bin.load.count;
    if (released > 0) {
      for (const MemberRecord& record : page->stored) members.remove(record, record.positions.size());
      const std::span<const std::uint64_t> rest = std::span(page->sorted.positions).subspan(released);
      if (!rest.empty()) members.add({page->sorted.flowfiles.part(released, rest.size()), {rest.begin(), rest.end()}});
      if (!is_empty) bins_.store_front(bin);
    }
    if (is_empty) {
      members.erase_marks();
      bins_.pop_front();
      bins_.save();
      return true;
    }
    if (thrown) std::rethrow_exception(thrown);
    from = page->sorted.positions.back() + 1;
  }
  return false;
}

void BatchGroups::tend() {
  const bool commits = task_.has_prepared();
  // What a write decides holds for this many of the first bins.
  BatchDecision written = commits ? task_.commit(run_) : BatchDecision{};
  if (!commits) run_.session.run([&] { close_failed(); });

  for (bool is_first = true; !run_.must_end; is_first = false) {
    const std::optional<Bin> bin = bins_.front();
    if (!bin || run_.session.room() == 0) return;
    const bool is_refused = written.refusal && written.count > 0;
    if (!is_first && !is_refused && run_.session.is_overdue()) return;
    std::optional<BatchDecision> decision = is_refused ? written : recall(*bin);
    if (is_refused) --written.count;
    if (!decision) {
      if (commits) return;  // this run has no permit to begin more
      last_committed_.reset();
      const Load all{std::numeric_limits<std::uint64_t>::max(), std::numeric_limits<std::uint64_t>::max()};
      decision = written = task_.write(run_, all, [&](BatchFiller& batch) { fill(batch); });
      if (written.count > 0) --written.count;
    }
    if (run_.must_end || !release(*bin, *decision)) return;
  }
}

}  // namespace sluice::processors
