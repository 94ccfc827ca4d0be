#include <algorithm>
#include <iterator>
#include <memory>
#include <set>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/waiting/signals/replay_filter.hpp>

namespace sluice::waiting {
namespace {

using Indexes = std::vector<std::uint64_t>;

constexpr std::string_view marks_key = "k";
constexpr std::string_view repeats_key = "a";
constexpr std::string_view ring_key = "q";

constexpr char counted_originals = 'o';
constexpr char counted_copies = 'c';
constexpr char copies_that_waited = 'w';

/// The update for some of its flowfiles, all of which must have added the same.
SignalUpdate part_of(SignalUpdate update, Indexes indexes) {
  update.sum.delta = update.sum.delta / std::ssize(update.fragment_indexes) * std::ssize(indexes);
  update.fragment_indexes = std::move(indexes);
  return update;
}

void write(Encoder& out, const Split* split) {
  out.flag(split != nullptr);
  if (split != nullptr) write(out.text(split->splitter).uuid(split->id).number(split->outer_index), split->outer.get());
}

std::shared_ptr<const Split> read_split(Decoder& in) {
  if (!in.flag()) return nullptr;
  Split split{.splitter = std::string(in.text()), .id = in.uuid(), .outer_index = in.number()};
  split.outer = read_split(in);
  return std::make_shared<Split>(std::move(split));
}

}  // namespace

std::string replayed_waiters_prefix(const Uuid& signal) { return Encoder("p").uuid(signal).take(); }

/// An inner split is known by what it cut, and not by its identifier, which is new when a copy is split again.
std::string ReplayFilter::marks_prefix(char kind, const Split* origin, const std::string& counted_by) const {
  Encoder name;
  name.text(counted_by);
  std::uint64_t chunk = 0;
  for (; origin != nullptr && origin->outer; origin = origin->outer.get()) {
    name.text(origin->splitter).number(origin->outer_index);
    chunk = origin->outer_index;
  }
  // One file's chunks follow each other in the keys, so that a commit touches few pages.
  const Uuid file = origin != nullptr ? origin->id : Uuid{};
  const Uuid whole = digest(Encoder().uuid(signal_).uuid(file).take());
  return Encoder(marks_key).uuid(whole).ordered(chunk).uuid(digest(name.take())).take() + kind;
}

std::uint64_t ReplayFilter::next_number() const {
  const std::optional<StoredValue> next = table_.get(ring_key);
  return next ? Decoder(next->bytes).number() : 0;
}

/// Puts the key of a new record in a ring of `max_records`, and erases the record whose slot it takes.
void ReplayFilter::track_for_eviction(const std::string& key) {
  const std::uint64_t number = next_number();
  const std::string slot = Encoder(ring_key).ordered(number % max_records).take();
  if (const std::optional<StoredValue> oldest = table_.get(slot)) table_.erase(oldest->bytes);
  table_.put(slot, {key});
  table_.put(ring_key, {Encoder().number(number + 1).take()});
}

void ReplayFilter::mark(const std::string& prefix, const Indexes& indexes) {
  for (const std::string& key : FragmentMarks::mark_under(table_, prefix, indexes)) track_for_eviction(key);
}

std::optional<SignalUpdate> ReplayFilter::without_repeats(const SignalUpdate& update, TimePoint now) {
  const Indexes& all = update.fragment_indexes;
  const std::string counted_by = Encoder().text(update.notifier).raw(update.sum.counter).take();
  const std::string originals = marks_prefix(counted_originals, update.origin.get(), counted_by);
  const std::string copies = marks_prefix(counted_copies, update.origin.get(), counted_by);

  Indexes repeats;
  const bool all_add_the_same = all.size() == 1 || std::cmp_equal(update.sum.delta, all.size());  // see SignalSums
  if (update.is_replayed || (all_add_the_same && table_.first(copies))) {
    const auto unmarked = [&](const std::string& prefix, Indexes indexes) {
      FragmentMarks::remove_marked(table_, prefix, indexes);
      return indexes;
    };
    const Indexes fresh = unmarked(copies, update.is_replayed ? unmarked(originals, all) : all);
    std::set<std::uint64_t> may_count(fresh.begin(), fresh.end());
    std::ranges::copy_if(all, std::back_inserter(repeats), [&](std::uint64_t index) {
      return (update.is_replayed ? may_count.erase(index) : may_count.count(index)) == 0;
    });
    repeats = unmarked(marks_prefix(copies_that_waited, update.origin.get()), std::move(repeats));
  }
  mark(update.is_replayed ? copies : originals, all);
  if (repeats.empty() || table_.first(replayed_waiters_prefix(signal_))) return std::nullopt;

  Indexes sorted = all;
  std::ranges::sort(sorted);
  std::ranges::sort(repeats);
  Indexes rest;
  std::ranges::set_difference(sorted, repeats, std::back_inserter(rest));
  set_aside(part_of(update, std::move(repeats)), now);
  return part_of(update, std::move(rest));
}

void ReplayFilter::set_aside(const SignalUpdate& repeats, TimePoint now) {
  Encoder out;
  out.text(repeats.sum.counter).integer(repeats.sum.delta).attributes(repeats.sum.attributes);
  write(out, repeats.origin.get());
  out.number(repeats.fragment_indexes.size());
  for (const std::uint64_t index : repeats.fragment_indexes) out.number(index);
  const std::string key = Encoder(repeats_key).uuid(signal_).ordered_time(now).ordered(next_number()).take();
  table_.put(key, {out.take()});
  track_for_eviction(key);
}

std::vector<SignalUpdate> ReplayFilter::admit(const ParkedWaiter& copies, TimePoint now) {
  Indexes indexes;
  append_indexes(copies.flowfiles, indexes);
  mark(marks_prefix(copies_that_waited, copies.flowfiles.traits->fragment_of()), indexes);

  std::vector<SignalUpdate> repeats;
  const std::string prefix = Encoder(repeats_key).uuid(signal_).take();
  for (auto key = table_.seek(prefix, Encoder(prefix).ordered_time(now - copies.waiter.patience).take()); key;
       key = table_.next(prefix, *key)) {
    const StoredValue record = table_.get(*key).value();
    Decoder in(record.bytes);
    SignalUpdate update{{copies.waiter.signal, std::string(in.text()), in.integer(), in.attributes()}, read_split(in)};
    update.fragment_indexes.resize(in.count());
    for (std::uint64_t& index : update.fragment_indexes) index = in.number();
    repeats.push_back(std::move(update));
    table_.erase(*key);
  }
  return repeats;
}

}  // namespace sluice::waiting
