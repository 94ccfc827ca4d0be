#include <algorithm>

#include <fmt/core.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/waiting/descendants/count_changes.hpp>

namespace sluice::waiting {
namespace {

void write(Encoder& out, const QueueCounts& counts) {
  out.number(counts.size());
  for (const auto& [queue, count] : counts)
    out.number(static_cast<std::uint64_t>(queue.kind)).text(queue.name).integer(count);
}

QueueCounts read_counts(Decoder& in) {
  QueueCounts counts;
  for (std::size_t left = in.count(); left > 0; --left) {
    QueueName queue{static_cast<QueueName::Kind>(in.number()), std::string(in.text())};
    counts[std::move(queue)] = in.integer();
  }
  return counts;
}

void write(Encoder& out, const std::map<std::string, std::int64_t>& counts) {
  out.number(counts.size());
  for (const auto& [label, count] : counts) out.text(label).integer(count);
}

std::map<std::string, std::int64_t> read_labelled_counts(Decoder& in) {
  std::map<std::string, std::int64_t> counts;
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string label(in.text());
    counts[label] = in.integer();
  }
  return counts;
}

template <class Key>
void add_counts(std::map<Key, std::int64_t>& counts, const std::map<Key, std::int64_t>& changes) {
  for (const auto& [key, change] : changes) {
    const std::int64_t count = counts[key] += change;
    if (count == 0) counts.erase(key);
  }
}

template <class Counts>
void write_all(Encoder& out, const std::map<Uuid, Counts>& all) {
  out.number(all.size());
  for (const auto& [id, counts] : all) out.uuid(id).text(counts.encode());
}

template <class Counts>
void read_all(Decoder& in, std::map<Uuid, Counts>& all) {
  for (std::size_t left = in.count(); left > 0; --left) {
    const Uuid id = in.uuid();
    all[id] = Counts::decode(in.text());
  }
}

}  // namespace

Descendants Descendants::decode(std::string_view bytes) {
  Decoder in(bytes);
  Descendants descendants{std::string(in.text()), in.time(), read_counts(in), {}, in.integer()};
  descendants.ended = read_labelled_counts(in);
  if (in.at_end()) return descendants;
  for (std::size_t left = in.count(); left > 0; --left) {
    descendants.failures.push_back(
        {{std::string(in.text()), std::string(in.text()), std::string(in.text()), in.time()}, in.flag(), in.integer()});
  }
  descendants.records = read_labelled_counts(in);
  for (std::size_t left = in.count(); left > 0; --left) descendants.ignored_failures.emplace_back(in.text());
  return descendants;
}

std::string Descendants::encode() const {
  Encoder out;
  out.reserve(96);
  write(out.text(processor).time(deadline), live);
  write(out.integer(failed), ended);
  out.number(failures.size());
  for (const auto& [first, is_handled, count] : failures) {
    out.text(first.processor).text(first.relationship).text(first.reason).time(first.time);
    out.flag(is_handled).integer(count);
  }
  write(out, records);
  out.number(ignored_failures.size());
  for (const std::string& label : ignored_failures) out.text(label);
  return out.take();
}

void Descendants::add(const FailureCount& failure) {
  const auto same = std::ranges::find_if(failures, [&](const FailureCount& other) {
    return other.is_handled == failure.is_handled && other.first.processor == failure.first.processor &&
           other.first.relationship == failure.first.relationship;
  });
  if (same == failures.end()) return failures.push_back(failure);
  if (failure.count > 0 && (same->count < 0 || failure.first.time < same->first.time)) same->first = failure.first;
  same->count += failure.count;
  if (same->count == 0) failures.erase(same);
}

void Descendants::add(const Descendants& change) {
  add_counts(live, change.live);
  add_counts(ended, change.ended);
  failed += change.failed;
  for (const FailureCount& failure : change.failures) add(failure);
  for (const auto& [label, sum] : change.records) records[label] += sum;
}

void Descendants::apply(Descendants change) {
  std::erase_if(change.failures, [&](const FailureCount& failure) {
    return failure.is_handled &&
           std::ranges::count(ignored_failures, failure.first.processor + '.' + failure.first.relationship) > 0;
  });
  for (const FailureCount& failure : change.failures) change.failed += failure.is_handled ? failure.count : 0;
  add(change);
}

const FailureCause* Descendants::first_failure() const {
  const FailureCause* earliest = nullptr;
  for (const FailureCount& failure : failures) {
    if (failure.count > 0 && (earliest == nullptr || failure.first.time < earliest->time)) earliest = &failure.first;
  }
  return earliest;
}

std::string Descendants::describe_live() const {
  std::string text;
  bool is_in_transit = false;
  for (const auto& [queue, count] : live) {
    is_in_transit = is_in_transit || queue.kind == QueueName::Kind::transit;
    if (queue.kind != QueueName::Kind::transit)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, queue.where());
  }
  return is_in_transit ? text + (text.empty() ? "" : ", ") + "some on the way between nodes" : text;
}

FragmentCounts FragmentCounts::decode(std::string_view bytes) {
  Decoder in(bytes);
  return {read_counts(in), read_counts(in), in.flag() ? std::optional(true) : std::nullopt};
}

std::string FragmentCounts::encode() const {
  Encoder out;
  write(out, binned);
  write(out, others);
  return out.flag(is_open.value_or(false)).take();
}

void FragmentCounts::add(const FragmentCounts& change) {
  add_counts(binned, change.binned);
  add_counts(others, change.others);
  if (change.is_open) is_open = change.is_open;
}

CountChanges CountChanges::decode(std::string_view bytes) {
  CountChanges changes;
  Decoder in(bytes);
  read_all(in, changes.waits);
  read_all(in, changes.splits);
  return changes;
}

std::string CountChanges::encode() const {
  Encoder out;
  write_all(out, waits);
  write_all(out, splits);
  return out.take();
}

void CountChanges::add(CountChanges other) {
  if (waits.empty()) waits.swap(other.waits);
  waits.merge(other.waits);
  splits.merge(other.splits);
  for (const auto& [id, change] : other.waits) waits[id].add(change);
  for (const auto& [id, change] : other.splits) splits[id].add(change);
}

}  // namespace sluice::waiting
