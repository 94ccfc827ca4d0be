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

static_assert(FragmentMarks::page_bits % MemberRun::page_positions == 0);

std::string_view name_of(BinMembers::Mark mark) { return mark == BinMembers::Mark::arrived ? "arrived" : "left out"; }

}  // namespace

std::string BinMembers::run_prefix() const { return Encoder("m").ordered(bin_).take(); }
std::string BinMembers::run_key(std::uint64_t position) const { return Encoder(run_prefix()).ordered(position).take(); }
std::string BinMembers::mark_prefix() const { return Encoder("p").ordered(bin_).take(); }

// The key has the first position, and the bytes the step to each further one; no bytes if every step is 1.
void BinMembers::add(const MemberRun& run) {
  SLUICE_ASSERT(!run.positions.empty() && run.positions.size() == run.flowfiles.count);
  Encoder steps;
  if (run.positions.back() - run.positions.front() >= run.positions.size()) {
    for (std::size_t index = 1; index < run.positions.size(); ++index) {
      steps.number(run.positions[index] - run.positions[index - 1]);
    }
  }
  table_.put(run_key(run.positions.front()), {steps.take(), std::make_shared<Batch>(run.flowfiles)});
}

std::optional<MemberRun> BinMembers::first(std::uint64_t from) const {
  const std::string prefix = run_prefix();
  const std::optional<std::string> key = table_.seek(prefix, run_key(from));
  if (!key) return std::nullopt;

  const StoredValue record = table_.get(*key).value();
  if (!record.batch || record.batch->empty()) throw Error("a stored bin is damaged: a run of its members is empty");
  MemberRun run{record.batch->groups().front(), {Decoder(std::string_view(*key).substr(prefix.size())).ordered()}};
  run.positions.reserve(run.flowfiles.count);
  for (Decoder steps(record.bytes); run.positions.size() < run.flowfiles.count;) {
    run.positions.push_back(run.positions.back() + (record.bytes.empty() ? 1 : steps.number()));
  }
  return run;
}

void BinMembers::remove(const MemberRun& run, std::size_t count) {
  SLUICE_ASSERT(count <= run.positions.size());
  table_.erase(run_key(run.positions.front()));
  const std::span<const std::uint64_t> rest = std::span(run.positions).subspan(count);
  if (!rest.empty()) add({run.flowfiles.part(count, rest.size()), {rest.begin(), rest.end()}});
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

// Runs are stored by their first position. So the heap need only hold those that are begun, and the one after them.
std::optional<MemberCursor::Range> MemberCursor::next(const BinMembers& members) {
  const auto position = [](const Range& range) { return range.run->positions[range.first]; };
  const auto push = [&](Range rest) {
    heap_.push_back(std::move(rest));
    std::ranges::push_heap(heap_, std::greater(), position);
  };
  const auto load = [&](std::uint64_t from) {
    if (std::optional<MemberRun> run = members.first(from)) push({std::make_shared<MemberRun>(std::move(*run))});
  };

  if (!std::exchange(has_begun_, true)) load(0);
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, std::greater(), position);
  Range range = std::move(heap_.back());
  heap_.pop_back();
  if (range.first == 0) load(position(range) + 1);

  const std::vector<std::uint64_t>& positions = range.run->positions;
  const std::uint64_t limit = heap_.empty() ? std::numeric_limits<std::uint64_t>::max() : position(heap_.front());
  for (range.end = range.first + 1; range.end < positions.size() && positions[range.end] < limit;) ++range.end;
  if (range.end < positions.size()) push({range.run, range.end});
  return range;
}

}  // namespace sluice
