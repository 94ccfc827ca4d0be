#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {
namespace {

constexpr std::string_view header_key = "l";
constexpr std::string_view open_prefix = "b";
constexpr std::string_view ready_prefix = "r";
constexpr std::string_view closed_prefix = "c";
constexpr std::string_view exhausted_prefix = "e";

std::string numbered(std::string_view prefix, std::uint64_t number) { return Encoder(prefix).ordered(number).take(); }
std::string group_key(Uuid group) { return Encoder("g").uuid(group).take(); }
std::string split_prefix(Uuid split) { return Encoder("s").uuid(split).take(); }

/// Empty if the bin stands for no split.
std::string split_key(const Bin* bin) {
  return bin != nullptr && bin->fragment_set && bin->fragment_set->split
             ? numbered(split_prefix(*bin->fragment_set->split), bin->id)
             : "";
}

StoredValue to_record(const Bin& bin) {
  Encoder out;
  out.number(bin.id).uuid(bin.group).time(bin.opened).number(bin.load.count).number(bin.load.bytes);
  out.flag(bin.is_ready).text(bin.failure_reason).text(bin.reason).text(bin.missing).uuid(bin.attempt);
  out.text(bin.left_out_because).number(bin.next_position).flag(bin.fragment_set.has_value());
  if (const auto& set = bin.fragment_set) {
    out.number(set->first_index).flag(set->is_followed).flag(set->count.has_value());
    if (set->count) out.number(*set->count);
    out.flag(set->split.has_value());
    if (set->split) out.uuid(*set->split);
  }
  if (bin.records > 0 || bin.retries > 0) out.number(bin.records);
  if (bin.retries > 0) out.number(bin.retries);
  return {out.take(), bin.bundle ? std::make_shared<Batch>(Siblings::of(*bin.bundle)) : nullptr};
}

Bin to_bin(const StoredValue& record) {
  Decoder in(record.bytes);
  Bin bin{.id = in.number(), .group = in.uuid(), .opened = in.time(), .load = {in.number(), in.number()}};
  bin.is_ready = in.flag();
  bin.failure_reason = in.text();
  bin.reason = in.text();
  bin.missing = in.text();
  bin.attempt = in.uuid();
  bin.left_out_because = in.text();
  bin.next_position = in.number();
  if (in.flag()) {
    bin.fragment_set = Bin::FragmentSet{.first_index = in.number(), .is_followed = in.flag()};
    if (in.flag()) bin.fragment_set->count = in.number();
    if (in.flag()) bin.fragment_set->split = in.uuid();
  }
  if (!in.at_end()) bin.records = in.number();
  if (!in.at_end()) bin.retries = in.number();
  if (record.batch && !record.batch->empty()) bin.bundle = record.batch->groups().front()[0];
  return bin;
}

}  // namespace

BinStore::BinStore(Table& table) : table_(table) {
  if (const std::optional<StoredValue> record = table.get(header_key)) {
    Decoder in(record->bytes);
    for (std::uint64_t* field : {&next_id_, &open_count_, &first_closed_, &end_closed_, &input_count_, &flush_from_,
                                 &flush_end_, &exhausted_count_}) {
      *field = in.number();
    }
  }
  saved_ = header();
}

std::string BinStore::header() const {
  Encoder out;
  out.number(next_id_).number(open_count_).number(first_closed_).number(end_closed_).number(input_count_);
  return out.number(flush_from_).number(flush_end_).number(exhausted_count_).take();
}

void BinStore::save() {
  if (std::string now = header(); now != saved_) table_.put(header_key, {saved_ = std::move(now)});
}

Bin BinStore::create(Uuid group, TimePoint now) { return {.id = next_id_++, .group = group, .opened = now}; }

void BinStore::store(const Bin& bin, const Bin* before) {
  table_.put(numbered(open_prefix, bin.id), to_record(bin));
  if (before == nullptr) {
    std::vector<std::uint64_t> ids = open_in(bin.group);
    ids.push_back(bin.id);
    store_group(bin.group, ids);
    ++open_count_;
  }
  if (bin.is_ready && (before == nullptr || !before->is_ready)) {
    table_.put(numbered(ready_prefix, bin.id), {});
    ready_from_ = 0;
  }
  if (const std::string key = split_key(&bin), old_key = split_key(before); key != old_key) {
    if (!old_key.empty()) table_.erase(old_key);
    if (!key.empty()) table_.put(key, {});
  }
}

void BinStore::close(const Bin& bin, const Bin* stored) {
  if (stored != nullptr) {
    table_.erase(numbered(open_prefix, bin.id));
    if (stored->is_ready) table_.erase(numbered(ready_prefix, bin.id));
    if (const std::string key = split_key(stored); !key.empty()) table_.erase(key);
    std::vector<std::uint64_t> ids = open_in(bin.group);
    std::erase(ids, bin.id);
    store_group(bin.group, ids);
    --open_count_;
  }
  table_.put(numbered(closed_prefix, end_closed_++), to_record(bin));
}

void BinStore::store_group(Uuid group, const std::vector<std::uint64_t>& ids) {
  if (ids.empty()) return table_.erase(group_key(group));
  Encoder out;
  for (const std::uint64_t id : ids) out.number(id);
  table_.put(group_key(group), {out.take()});
}

std::vector<std::uint64_t> BinStore::open_in(Uuid group) const {
  std::vector<std::uint64_t> ids;
  const StoredValue record = table_.get(group_key(group)).value_or(StoredValue{});
  for (Decoder in(record.bytes); !in.at_end();) ids.push_back(in.number());
  return ids;
}

Bin BinStore::open_bin(std::uint64_t id) const { return to_bin(table_.get(numbered(open_prefix, id)).value()); }

std::optional<Bin> BinStore::seek_bin(std::string_view prefix, std::uint64_t& from) const {
  if (open_count_ == 0) return std::nullopt;
  const std::optional<std::string> key = table_.seek(prefix, numbered(prefix, from));
  if (!key) return std::nullopt;
  from = Decoder(std::string_view(*key).substr(prefix.size())).ordered();
  return open_bin(from);
}

std::optional<Bin> BinStore::oldest() { return seek_bin(open_prefix, oldest_from_); }
std::optional<Bin> BinStore::oldest_ready() { return seek_bin(ready_prefix, ready_from_); }

bool BinStore::count_input(std::uint64_t count, std::uint64_t period) {
  input_count_ += count;
  if (input_count_ < period) return false;
  input_count_ = 0;
  return true;
}

void BinStore::note_flush() {
  if (open_count_ == 0) return;
  flush_from_ = 0;
  flush_end_ = next_id_;
}

std::optional<Bin> BinStore::next_flushed() {
  if (flush_from_ >= flush_end_) return std::nullopt;
  std::optional<Bin> bin = seek_bin(open_prefix, flush_from_);
  if (bin && bin->id >= flush_end_) bin.reset();
  flush_from_ = bin ? bin->id + 1 : flush_end_;
  return bin;
}

void BinStore::note_exhausted(Uuid split) {
  const std::string key = Encoder(exhausted_prefix).uuid(split).take();
  if (open_count_ == 0 || !table_.first(split_prefix(split)) || table_.get(key)) return;
  table_.put(key, {});
  ++exhausted_count_;
}

std::optional<Bin> BinStore::next_exhausted() {
  for (; exhausted_count_ > 0; --exhausted_count_) {
    const std::string key = table_.first(exhausted_prefix).value();
    const Uuid split = Decoder(std::string_view(key).substr(exhausted_prefix.size())).uuid();
    std::uint64_t from = 0;
    if (std::optional<Bin> bin = seek_bin(split_prefix(split), from)) return bin;
    table_.erase(key);
  }
  return std::nullopt;
}

std::optional<Bin> BinStore::closed(std::uint64_t place) const {
  if (place >= end_closed_ - first_closed_) return std::nullopt;
  return to_bin(table_.get(numbered(closed_prefix, first_closed_ + place)).value());
}

void BinStore::store_front(const Bin& bin) { table_.put(numbered(closed_prefix, first_closed_), to_record(bin)); }
void BinStore::pop_front() {
  SLUICE_ASSERT(first_closed_ != end_closed_);
  table_.erase(numbered(closed_prefix, first_closed_++));
}

}  // namespace sluice
