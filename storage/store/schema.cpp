#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::store {
namespace {

constexpr std::string_view dead_letters_prefix = "d";
constexpr std::string_view outages_prefix = "o";
constexpr std::string_view last_runs_prefix = "l";
constexpr std::string_view totals_prefix = "t";
constexpr const char* last_sequence_key = "n";

std::string last_run_key(const std::string& processor) {
  return Encoder(last_runs_prefix).uuid(digest(processor)).take();
}

std::string queue_key(std::string_view prefix, const QueueName& queue) {
  return Encoder(std::string(prefix) + static_cast<char>(queue.kind)).uuid(digest(queue.name)).take();
}

QueueEntry decode_entry(std::string_view key, StoredValue record) {
  Decoder in(record.bytes);
  QueueEntry entry{.key = std::string(key),
                   .batch = std::move(record.batch),
                   .relationship = std::string(in.text()),
                   .retries = in.number(),
                   .faults = in.number()};
  if (in.flag()) entry.notice = {static_cast<Gathering::Notice::Kind>(in.number()), in.uuid()};
  return entry;
}

}  // namespace

std::uint64_t QueueEntry::sequence() const { return Decoder(std::string_view(key).substr(key.size() - 8)).ordered(); }

std::optional<TimePoint> QueueEntry::due() const {
  if (!key.starts_with(delayed_lane)) return std::nullopt;
  return Decoder(std::string_view(key).substr(1)).ordered_time();
}

QueueRecords::QueueRecords(const QueueName& queue) : prefix_(queue_key("q", queue)) {}

StoredValue QueueRecords::entry_record(const QueueEntry& entry) {
  Encoder out;
  out.text(entry.relationship).number(entry.retries).number(entry.faults).flag(entry.notice.has_value());
  if (entry.notice) out.number(static_cast<std::uint64_t>(entry.notice->kind)).uuid(entry.notice->split);
  return {out.take(), entry.batch};
}

StoredValue QueueRecords::cursor_record(const Cursor& cursor) {
  return {Encoder().number(cursor.taken).text(cursor.position).take()};
}

void QueueRecords::read(const Store& store, std::string_view lane, const std::string& from,
                        const std::function<bool(QueueEntry)>& visit) const {
  // A cursor's key comes right after its entry's, so an entry is complete once the next begins.
  std::optional<QueueEntry> entry;
  store.scan(prefix_ + std::string(lane), prefix_ + from, [&](std::string_view key, StoredValue record) {
    if (!record.batch) {
      Decoder in(record.bytes);
      if (entry && key == cursor_key(entry->key)) entry->cursor = {in.number(), std::string(in.text())};
      return true;
    }
    if (entry && !visit(*std::exchange(entry, std::nullopt))) return false;
    entry = decode_entry(key.substr(prefix_.size()), std::move(record));
    return true;
  });
  if (entry) visit(std::move(*entry));
}

std::string dead_letters_key(std::uint64_t sequence) { return Encoder(dead_letters_prefix).ordered(sequence).take(); }

StoredValue dead_letters_record(const DeadLetters& letters) {
  return {Encoder().text(letters.processor).text(letters.relationship).text(letters.reason).time(letters.time).take(),
          letters.batch};
}

void read_dead_letters(const Store& store, std::uint64_t from,
                       const std::function<bool(std::uint64_t, const DeadLetters&)>& visit) {
  store.scan(dead_letters_prefix, dead_letters_key(from), [&](std::string_view key, StoredValue record) {
    Decoder in(record.bytes);
    return visit(
        Decoder(key.substr(dead_letters_prefix.size())).ordered(),
        {std::string(in.text()), std::string(in.text()), std::string(in.text()), in.time(), std::move(record.batch)});
  });
}

void write_total(Changes& changes, const QueueName& queue, const QueueTotal& total) {
  std::optional<StoredValue>& record = changes[queue_key(totals_prefix, queue)];
  record.reset();
  if (total.load.count == 0) return;
  record = {Encoder().text(queue.name).number(total.load.count).number(total.load.bytes).text(total.ordering).take()};
}

std::map<QueueName, QueueTotal> read_totals(const Store& store) {
  std::map<QueueName, QueueTotal> totals;
  store.scan(totals_prefix, {}, [&](std::string_view key, const StoredValue& record) {
    Decoder in(record.bytes);
    const QueueName queue{static_cast<QueueName::Kind>(key[totals_prefix.size()]), std::string(in.text())};
    totals[queue] = {{in.number(), in.number()}, std::string(in.text())};
    return true;
  });
  return totals;
}

void write_last_sequence(Changes& changes, std::uint64_t sequence) {
  changes[last_sequence_key] = {Encoder().number(sequence).take()};
}

std::uint64_t read_last_sequence(const Store& store) {
  const std::optional<StoredValue> record = store.get(last_sequence_key);
  return record ? Decoder(record->bytes).number() : 0;
}

void write_outage(Changes& changes, const std::string& processor, const std::string& reason) {
  std::optional<StoredValue>& record = changes[Encoder(outages_prefix).uuid(digest(processor)).take()];
  record.reset();
  if (!reason.empty()) record = {Encoder().text(processor).text(reason).take()};
}

std::map<std::string, std::string> read_outages(const Store& store) {
  std::map<std::string, std::string> outages;
  store.scan(outages_prefix, {}, [&](std::string_view, const StoredValue& record) {
    Decoder in(record.bytes);
    const std::string processor(in.text());
    outages[processor] = in.text();
    return true;
  });
  return outages;
}

void write_last_scheduled_run(Changes& changes, const std::string& processor, std::optional<TimePoint> time) {
  std::optional<StoredValue>& record = changes[last_run_key(processor)];
  record.reset();
  if (time) record = {Encoder().time(*time).text(processor).take()};
}

std::optional<TimePoint> read_last_scheduled_run(const Store& store, const std::string& processor) {
  const std::optional<StoredValue> record = store.get(last_run_key(processor));
  return record ? std::optional(Decoder(record->bytes).time()) : std::nullopt;
}

std::map<std::string, TimePoint> read_last_scheduled_runs(const Store& store) {
  std::map<std::string, TimePoint> runs;
  store.scan(last_runs_prefix, {}, [&](std::string_view, const StoredValue& record) {
    Decoder in(record.bytes);
    const TimePoint time = in.time();
    runs.emplace(in.text(), time);
    return true;
  });
  return runs;
}

std::string state_prefix(std::string_view processor, std::string_view type) {
  return Encoder("s").uuid(digest(Encoder().text(processor).raw(type).take())).take();
}

}  // namespace sluice::store
