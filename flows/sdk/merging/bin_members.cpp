#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/merging/bin_members.hpp>

namespace sluice {
namespace {

static_assert(FragmentMarks::page_bits % MemberRecord::page_positions == 0);

std::string_view name_of(BinMembers::Mark mark) { return mark == BinMembers::Mark::arrived ? "arrived" : "left out"; }

}  // namespace

std::string BinMembers::record_prefix() const { return Encoder("m").ordered(bin_).take(); }
std::string BinMembers::record_key(std::uint64_t position) const {
  return Encoder(record_prefix()).ordered(position).take();
}
std::string BinMembers::mark_prefix() const { return Encoder("p").ordered(bin_).take(); }

// The key has the first position, and the bytes the step to each further one; no bytes if every step is 1.
void BinMembers::add(const MemberRecord& record) {
  const std::vector<std::uint64_t>& positions = record.positions;
  SLUICE_ASSERT(!positions.empty() && positions.size() == record.flowfiles.size());
  Encoder steps;
  if (positions.back() - positions.front() >= positions.size()) {
    for (std::size_t index = 1; index < positions.size(); ++index)
      steps.number(positions[index] - positions[index - 1]);
  }
  table_.put(record_key(positions.front()), {steps.take(), std::make_shared<Batch>(record.flowfiles)});
}

std::optional<MemberRecord> BinMembers::first(std::uint64_t from) const {
  const std::string prefix = record_prefix();
  const std::optional<std::string> key = table_.seek(prefix, record_key(from));
  if (!key) return std::nullopt;

  const StoredValue value = table_.get(*key).value();
  if (!value.batch || value.batch->empty()) throw Error("a stored bin is damaged: a run of its members is empty");
  MemberRecord record{*value.batch, {Decoder(std::string_view(*key).substr(prefix.size())).ordered()}};
  record.positions.reserve(record.flowfiles.size());
  for (Decoder steps(value.bytes); record.positions.size() < record.flowfiles.size();) {
    record.positions.push_back(record.positions.back() + (value.bytes.empty() ? 1 : steps.number()));
  }
  return record;
}

void BinMembers::remove(const MemberRecord& record, std::size_t count) {
  SLUICE_ASSERT(count <= record.positions.size());
  table_.erase(record_key(record.positions.front()));
  const std::span<const std::uint64_t> rest = std::span(record.positions).subspan(count);
  if (!rest.empty()) add({record.flowfiles.part(count, rest.size()), {rest.begin(), rest.end()}});
}

void BinMembers::mark(Mark mark, const std::vector<std::uint64_t>& positions) {
  FragmentMarks::mark(table_, mark_prefix(), name_of(mark), positions);
}

FragmentMarks BinMembers::marks(Mark mark) const { return {table_, mark_prefix(), name_of(mark)}; }

FragmentMarks BinMembers::marks_around(Mark mark, std::uint64_t position) const {
  return FragmentMarks::around(table_, mark_prefix(), name_of(mark), position);
}

void BinMembers::erase_marks() {
  const std::string prefix = mark_prefix();
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) table_.erase(*key);
}

// Records are stored by their first position. So the heap need only hold those that are begun, and the one after them.
std::optional<MemberCursor::Range> MemberCursor::next(const BinMembers& members) {
  const auto position = [](const Rest& rest) { return rest.range.run->positions[rest.range.first]; };
  const auto push = [&](Rest rest) {
    heap_.push_back(std::move(rest));
    std::ranges::push_heap(heap_, std::greater(), position);
  };
  const auto push_group = [&](const std::shared_ptr<const MemberRecord>& record, std::size_t group,
                              const std::uint64_t* positions) {
    const Siblings& flowfiles = record->flowfiles.groups()[group];
    push({{std::make_shared<MemberRun>(MemberRun{flowfiles, {positions, flowfiles.count}, record})}, group});
  };
  const auto load = [&](std::uint64_t from) {
    if (std::optional<MemberRecord> found = members.first(from)) {
      const auto record = std::make_shared<const MemberRecord>(*std::move(found));
      push_group(record, 0, record->positions.data());
    }
  };

  if (!std::exchange(has_begun_, true)) load(0);
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, std::greater(), position);
  Rest rest = std::move(heap_.back());
  heap_.pop_back();
  Range& range = rest.range;
  if (rest.group == 0 && range.first == 0) load(position(rest) + 1);

  const MemberRun& run = *range.run;
  const std::uint64_t limit = heap_.empty() ? std::numeric_limits<std::uint64_t>::max() : position(heap_.front());
  for (range.end = range.first + 1; range.end < run.positions.size() && run.positions[range.end] < limit;) ++range.end;
  if (range.end < run.positions.size()) {
    push({{range.run, range.end}, rest.group});
  } else if (rest.group + 1 < run.record->flowfiles.groups().size()) {
    push_group(run.record, rest.group + 1, run.positions.data() + run.positions.size());
  }
  return std::move(range);
}

}  // namespace sluice
