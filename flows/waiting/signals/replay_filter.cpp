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
constexpr std::string_view lists_key = "j";
constexpr std::string_view copies_key = "c";
constexpr std::string_view waiters_key = "p";

/// A list has the marks of flowfiles whose indexes give the same result when divided by this.
constexpr std::uint64_t list_span = 128;
constexpr std::size_t max_small_update = 16;
constexpr std::size_t min_listed_updates = 4;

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

Uuid file_of(const Split* origin) {
  while (origin != nullptr && origin->outer) origin = origin->outer.get();
  return origin != nullptr ? origin->id : Uuid{};
}

/// An inner split is known by what it cut, and not by its identifier, which is new when a copy is split again.
std::string split_prefix(std::string_view start, const Uuid& whole, const Split* origin, std::string_view counted_by) {
  Encoder name;
  name.text(counted_by);
  std::uint64_t chunk = 0;
  for (; origin != nullptr && origin->outer; origin = origin->outer.get()) {
    name.text(origin->splitter).number(origin->outer_index);
    chunk = origin->outer_index;
  }
  // One file's chunks follow each other in the keys, so that a commit touches few pages.
  return Encoder(start).uuid(whole).ordered(chunk).uuid(digest(name.take())).take();
}

std::string counted_by(const SignalUpdate& update) {
  return Encoder().text(update.notifier).raw(update.sum.counter).take();
}

std::string marks_prefix(const Uuid& signal, char kind, const Split* origin, std::string_view by = {}) {
  return split_prefix(marks_key, digest(Encoder().uuid(signal).uuid(file_of(origin)).take()), origin, by) + kind;
}

std::string marks_prefix(const Uuid& signal, char kind, const SignalUpdate& update) {
  return marks_prefix(signal, kind, update.origin.get(), counted_by(update));
}

std::string lists_prefix(const SignalUpdate& update, std::uint64_t index) {
  const Split* origin = update.origin.get();
  return Encoder(split_prefix(lists_key, file_of(origin), origin, counted_by(update)))
      .ordered(index / list_span)
      .take();
}

bool share_list(const SignalUpdate& one, const SignalUpdate& other) {
  return one.fragment_indexes.front() / list_span == other.fragment_indexes.front() / list_span &&
         one.origin == other.origin && one.sum.counter == other.sum.counter && one.notifier == other.notifier;
}

}  // namespace

void ReplayFilter::note_waiter(Table& table, const Uuid& signal, std::uint64_t order, bool is_parked) {
  const std::string key = Encoder(waiters_key).uuid(signal).ordered(order).take();
  is_parked ? table.put(key, {}) : table.erase(key);
}

/// False when the last marks of copies have been evicted, or there never were any.
bool ReplayFilter::may_have_copies() {
  if (!may_have_copies_) {
    const std::optional<StoredValue> last = table_.get(copies_key);
    may_have_copies_ = last && next_number() - Decoder(last->bytes).number() <= max_records;
  }
  return *may_have_copies_;
}

void ReplayFilter::note_copies() {
  table_.put(copies_key, {Encoder().number(next_number()).take()});
  may_have_copies_ = true;
}

void ReplayFilter::look_for_copies() {
  constexpr std::size_t kind_from_end = 9;
  for (auto key = table_.first(marks_key); key; key = table_.next(marks_key, *key)) {
    if (key->size() > kind_from_end && (*key)[key->size() - kind_from_end] == counted_copies) return note_copies();
  }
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

void ReplayFilter::mark_originals(const Uuid& signal, const SignalUpdate& update) {
  const Indexes& all = update.fragment_indexes;
  const auto is_near = [&](std::uint64_t index) { return index / list_span == all.front() / list_span; };
  if (all.size() > max_small_update || !std::ranges::all_of(all, is_near))
    return mark(marks_prefix(signal, counted_originals, update), all);
  if (small_updates_.size() == list_span || (!small_updates_.empty() && !share_list(*small_updates_[0].second, update)))
    save();
  small_updates_.emplace_back(signal, &update);
}

void ReplayFilter::save() {
  if (small_updates_.size() < min_listed_updates) {
    for (const auto& [signal, update] : small_updates_)
      mark(marks_prefix(signal, counted_originals, *update), update->fragment_indexes);
  } else {
    Encoder list;
    for (const auto& [signal, update] : small_updates_) {
      for (const std::uint64_t index : update->fragment_indexes) list.number(index % list_span).ordered(signal.high);
    }
    const SignalUpdate& first = *small_updates_.front().second;
    const std::string key = Encoder(lists_prefix(first, first.fragment_indexes.front())).ordered(next_number()).take();
    table_.put(key, {list.take()});
    track_for_eviction(key);
  }
  small_updates_.clear();
}

void ReplayFilter::remove_listed(const Uuid& signal, const SignalUpdate& update, Indexes& indexes) const {
  std::set<std::uint64_t> spans;
  std::set<std::uint64_t> listed;
  for (const std::uint64_t index : indexes) {
    if (!spans.insert(index / list_span).second) continue;
    const std::string prefix = lists_prefix(update, index);
    for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
      const StoredValue list = table_.get(*key).value();
      for (Decoder in(list.bytes); !in.at_end();) {
        const std::uint64_t counted = index / list_span * list_span + in.number();
        if (in.ordered() == signal.high) listed.insert(counted);
      }
    }
  }
  std::erase_if(indexes, [&](std::uint64_t index) { return listed.contains(index); });
}

std::optional<SignalUpdate> ReplayFilter::without_repeats(const Uuid& signal, const SignalUpdate& update,
                                                          TimePoint now) {
  const Indexes& all = update.fragment_indexes;
  Indexes repeats;
  const bool all_add_the_same = all.size() == 1 || std::cmp_equal(update.sum.delta, all.size());  // see SignalSums
  if (update.is_replayed ||
      (all_add_the_same && may_have_copies() && table_.first(marks_prefix(signal, counted_copies, update)))) {
    Indexes fresh = all;
    if (update.is_replayed) {
      save();
      FragmentMarks::remove_marked(table_, marks_prefix(signal, counted_originals, update), fresh);
      remove_listed(signal, update, fresh);
    }
    FragmentMarks::remove_marked(table_, marks_prefix(signal, counted_copies, update), fresh);
    std::set<std::uint64_t> may_count(fresh.begin(), fresh.end());
    std::ranges::copy_if(all, std::back_inserter(repeats), [&](std::uint64_t index) {
      return (update.is_replayed ? may_count.erase(index) : may_count.count(index)) == 0;
    });
    FragmentMarks::remove_marked(table_, marks_prefix(signal, copies_that_waited, update.origin.get()), repeats);
  }
  if (update.is_replayed) {
    mark(marks_prefix(signal, counted_copies, update), all);
    note_copies();
  } else {
    mark_originals(signal, update);
  }
  if (repeats.empty() || table_.first(Encoder(waiters_key).uuid(signal).take())) return std::nullopt;

  Indexes sorted = all;
  std::ranges::sort(sorted);
  std::ranges::sort(repeats);
  Indexes rest;
  std::ranges::set_difference(sorted, repeats, std::back_inserter(rest));
  set_aside(signal, part_of(update, std::move(repeats)), now);
  return part_of(update, std::move(rest));
}

void ReplayFilter::set_aside(const Uuid& signal, const SignalUpdate& repeats, TimePoint now) {
  Encoder out;
  out.text(repeats.sum.counter).integer(repeats.sum.delta).attributes(repeats.sum.attributes);
  write(out, repeats.origin.get());
  out.number(repeats.fragment_indexes.size());
  for (const std::uint64_t index : repeats.fragment_indexes) out.number(index);
  const std::string key = Encoder(repeats_key).uuid(signal).ordered_time(now).ordered(next_number()).take();
  table_.put(key, {out.take()});
  track_for_eviction(key);
}

std::vector<SignalUpdate> ReplayFilter::admit(const Uuid& signal, const Waiter& waiter, const Siblings& copies,
                                              TimePoint now) {
  Indexes indexes;
  append_indexes(copies, indexes);
  mark(marks_prefix(signal, copies_that_waited, copies.traits->fragment_of()), indexes);

  std::vector<SignalUpdate> repeats;
  const std::string prefix = Encoder(repeats_key).uuid(signal).take();
  for (auto key = table_.seek(prefix, Encoder(prefix).ordered_time(now - waiter.patience).take()); key;
       key = table_.next(prefix, *key)) {
    const StoredValue record = table_.get(*key).value();
    Decoder in(record.bytes);
    SignalUpdate update{{waiter.signal, std::string(in.text()), in.integer(), in.attributes()}, read_split(in)};
    update.fragment_indexes.resize(in.count());
    for (std::uint64_t& index : update.fragment_indexes) index = in.number();
    repeats.push_back(std::move(update));
    table_.erase(*key);
  }
  return repeats;
}

}  // namespace sluice::waiting
