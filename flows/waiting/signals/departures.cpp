#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/session/output_buffer.hpp>
#include <sluice/flows/waiting/signals/departures.hpp>

namespace sluice::waiting {
namespace {

constexpr std::size_t max_memory_bytes = mebibytes(16).bytes;
constexpr std::size_t bytes_per_departure = 512;
constexpr std::size_t max_kept_departures = 8192;

constexpr AttributeKey total_key{"wait.counter.total"};
constexpr AttributeKey start_key{"wait.start.timestamp"};
constexpr AttributeKey duration_key{"wait.duration.millis"};
constexpr AttributeKey missing_key{"wait.missing.fragments"};

/// Returns whether its siblings may need other changes.
bool describe(const WaitResult& result, TimePoint since, TimePoint now, FlowFile& flowfile) {
  bool is_own = false;
  for (const auto& [name, value] : result.view.attributes) {
    const AttributeValue old = result.replace_attributes ? AttributeValue{} : flowfile.get(name);
    is_own = is_own || old.is_own;
    if (!old) flowfile.set(name, value);
  }
  const Counters& counters = result.view.counters;
  if (result.read_counter && !result.read_counter->empty()) flowfile.set("wait.counter." + *result.read_counter, "0");
  for (const auto& [name, count] : counters) flowfile.set("wait.counter." + name, std::to_string(count));
  if (result.read_counter || !counters.empty()) flowfile.set(total_key, std::to_string(result.view.count("")));
  flowfile.set(start_key, std::to_string(epoch_millis(since)));
  flowfile.set(duration_key, std::to_string(std::max<std::int64_t>(epoch_millis(now) - epoch_millis(since), 0)));
  if (result.missing_fragments) {
    flowfile.set(missing_key, *result.missing_fragments);
  } else if (const AttributeValue old = flowfile.get(missing_key); old || old.is_own) {
    flowfile.remove(missing_key);
  }
  return is_own;
}

void add_described(const Siblings& flowfiles, const WaitResult& result, TimePoint since, TimePoint now,
                   session::OutputBuffer& output) {
  for (std::size_t index = 0; index < flowfiles.count; ++index) {
    FlowFile flowfile = flowfiles[index];
    if (!describe(result, since, now, flowfile))
      return output.add(flowfile, flowfiles.part(index, flowfiles.count - index));
    output.add(flowfile);
  }
}

bool extend(Siblings& some, const Siblings& more) {
  if (some.traits != more.traits || some.storage != more.storage || some.first + some.count != more.first) return false;
  some.count += more.count;
  return true;
}

/// Hands out a batch's flowfiles in order.
class BatchCursor {
 public:
  explicit BatchCursor(Batch batch) : batch_(std::move(batch)) {}

  /// At most `count`, and fewer at the end of a group.
  Siblings take(std::size_t count) {
    if (taken_ == batch_.groups()[group_].count) {
      ++group_;
      taken_ = 0;
    }
    const Siblings& group = batch_.groups()[group_];
    count = std::min(count, group.count - taken_);
    return group.part(std::exchange(taken_, taken_ + count), count);
  }

 private:
  Batch batch_;
  std::size_t group_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::size_t Departures::share(WaitResult result) {
  if (results_.empty() || results_.back() != result) {
    for (const auto& [name, value] : result.view.attributes) memory_bytes_ += name.size() + value.size();
    for (const auto& [name, count] : result.view.counters) memory_bytes_ += name.size() + sizeof(Counters::value_type);
    results_.push_back(std::move(result));
  }
  return results_.size() - 1;
}

std::size_t Departures::share(const WaitStart& start) {
  if (starts_.empty() || starts_.back() != start) starts_.push_back(start);
  return starts_.size() - 1;
}

void Departures::add(const WaiterPlace& place, std::size_t count, std::size_t flowfile_bytes, WaitResult result) {
  memory_bytes_ += bytes_per_departure + count * flowfile_bytes;
  departures_.push_back({.place = place, .count = count, .result = share(std::move(result)), .is_stored = true});
}

void Departures::add(const WaitStart& start, Siblings flowfiles, WaitResult result) {
  const std::size_t count = flowfiles.count;
  departures_.push_back(
      {.count = count, .result = share(std::move(result)), .start = share(start), .flowfiles = std::move(flowfiles)});
}

bool Departures::is_full() const { return memory_bytes_ >= max_memory_bytes; }

void Departures::take_from(WaiterPage& page, std::span<Departure* const> departures, SignalEffects& effects) {
  Batch taken;
  const std::size_t start = share(page.start());
  for (Departure* departure : departures) {
    Siblings flowfiles = page.take(departure->place.slot, departure->count);
    departure->count = flowfiles.count;
    departure->start = start;
    taken.append(std::move(flowfiles));
  }
  // Flowfiles from each of a thousand pages must not keep all those in memory.
  if (taken.size() < page.slots() / 2 || taken.is_sparse()) taken = taken.compacted();
  if (!page.start().ticket) {
    for (const Siblings& group : taken.groups()) append(effects.unparked, page.start().processor, group);
  }
  BatchCursor cursor(std::move(taken));
  for (Departure* departure : departures) {
    if (departure->count > 0) departure->flowfiles = cursor.take(departure->count);
  }
}

void Departures::set_attributes(std::span<Departure* const> departures, Environment& environment, TimePoint now,
                                SignalEffects& effects) {
  session::OutputBuffer output(environment);
  std::vector<Departure*> described;
  const auto take_output = [&] {
    BatchCursor cursor(output.take());
    for (Departure* departure : std::exchange(described, {})) {
      departure->flowfiles = cursor.take(departure->count);
      for (std::size_t count = departure->flowfiles.count; count < departure->count;)
        count += further_groups_.emplace(departure, cursor.take(departure->count - count))->second.count;
    }
  };

  for (auto next = departures.begin(); next != departures.end();) {
    const auto first = next++;
    Siblings alike = (*first)->flowfiles;
    if (alike.count == 0) continue;
    const auto is_alike = [&](const Departure& other) {
      return other.result == (*first)->result && other.start == (*first)->start && extend(alike, other.flowfiles);
    };
    while (next != departures.end() && is_alike(**next)) ++next;

    const WaitResult& result = results_[(*first)->result];
    const WaitStart& start = starts_[(*first)->start];
    std::string_view relationship = result.relationship;
    const session::OutputBuffer::Mark mark = output.mark();
    try {
      add_described(alike, result, start.since, now, output);
      described.insert(described.end(), first, next);
    } catch (const Error& error) {
      output.undo(mark);
      effects.warnings.push_back(fmt::format("{}: {}", start.processor, error.what()));
      relationship = "failure";
    }
    for (Departure* departure : std::span(first, next)) departure->relationship = relationship;
    // The node that holds the flowfiles may give these attributes to others of them, so they must not become columns.
    if (start.ticket) take_output();
  }
  take_output();
}

void Departures::add_release(const Departure& departure, Siblings flowfiles, SignalEffects& effects) const {
  const WaitStart& start = starts_[departure.start];
  if (!effects.releases.empty()) {
    Release& last = effects.releases.back();
    if (last.ticket == start.ticket && last.relationship == departure.relationship &&
        last.processor == start.processor && extend(last.flowfiles, flowfiles)) {
      return;
    }
  }
  effects.releases.push_back(
      {start.processor, std::string(departure.relationship), std::move(flowfiles), start.ticket});
}

void Departures::finish(WaiterPages& pages, Environment& environment, TimePoint now, SignalEffects& effects) {
  if (departures_.empty()) return;
  std::vector<Departure*> arriving;
  std::vector<Departure*> stored;
  for (Departure& departure : departures_) (departure.is_stored ? stored : arriving).push_back(&departure);
  set_attributes(arriving, environment, now, effects);

  const auto order_of = [](const Departure* departure) { return departure->place.order(); };
  if (!std::ranges::is_sorted(stored, {}, order_of)) std::ranges::stable_sort(stored, {}, order_of);
  for (auto first = stored.begin(); first != stored.end();) {
    const std::uint64_t number = (*first)->place.page;
    const auto end = std::find_if(first, stored.end(), [&](const Departure* it) { return it->place.page != number; });
    // The page is missing if it was damaged, and has been set aside.
    if (WaiterPage* page = pages.find(number)) {
      take_from(*page, {first, end}, effects);
      pages.save(*page);
      set_attributes({first, end}, environment, now, effects);
    }
    first = end;
  }

  for (Departure& departure : departures_) {
    if (departure.flowfiles.count == 0) continue;
    add_release(departure, std::move(departure.flowfiles), effects);
    for (auto [group, end] = further_groups_.equal_range(&departure); group != end; ++group)
      add_release(departure, group->second, effects);
  }
  // The lists keep their memory for the next transaction.
  departures_.clear();
  results_.clear();
  starts_.clear();
  further_groups_.clear();
  memory_bytes_ = 0;
  if (departures_.capacity() > max_kept_departures) *this = {};
}

}  // namespace sluice::waiting
