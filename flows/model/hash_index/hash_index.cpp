#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/model/hash_index/change_buffer.hpp>
#include <sluice/flows/model/hash_index/hash_index.hpp>
#include <sluice/flows/model/hash_index/index_buckets.hpp>

namespace sluice {
namespace {

constexpr std::string_view log_prefix = "i";

/// For each range, the first record of the log that has changes to it which are not merged.
constexpr std::string_view unmerged_key = log_prefix;

constexpr std::string_view apart_prefix = "z";

constexpr std::size_t range_count = 256;
constexpr std::uint64_t no_record = UINT64_MAX;

/// Up to this many changes go straight to their buckets.
constexpr std::size_t few_changes = 64;

using ValueTest = std::function<bool(std::string_view)>;

std::string log_key(std::uint64_t number) { return Encoder(log_prefix).ordered(number).take(); }
std::string apart_key(const Uuid& key) { return Encoder(apart_prefix).uuid(key).take(); }
std::size_t range_of(const Uuid& key) { return key.high >> 56U; }

}  // namespace

class HashIndex::State {
 public:
  // The log holds every change since some moment, so it does no harm if `unmerged_key` is lost or out of date.
  State(Table& table, const ValueTest& is_obsolete) : table_(table), is_obsolete_(is_obsolete), buckets_(table) {
    std::array<std::uint64_t, range_count> unmerged{};
    if (const std::optional<StoredValue> record = table.get(unmerged_key)) {
      Decoder in(record->bytes);
      for (std::uint64_t& first : unmerged) first = in.number();
    }
    for (auto key = table.seek(log_prefix, log_key(0)); key; key = table.next(log_prefix, *key)) {
      const bool is_first = next_record_ == 0;
      next_record_ = Decoder(std::string_view(*key).substr(log_prefix.size())).ordered();
      if (is_first) first_record_ = next_record_;
      const std::string entries = table.get(*key).value().bytes;
      for (std::string_view rest = entries; !rest.empty();) {
        const IndexEntry entry = IndexEntry::take_from(rest);
        if (next_record_ >= unmerged[range_of(entry.key())]) buffer(entry);
      }
      ++next_record_;
    }
  }

  std::optional<std::string_view> get(const Uuid& key) {
    std::optional<IndexEntry> entry = ranges_[range_of(key)].changes.find(key);
    if (!entry) entry = buckets_.find(key);
    return entry ? value_of(*entry, found_) : std::nullopt;
  }

  void change(const Uuid& key, std::uint16_t tag, std::string_view value) {
    if (tag != IndexEntry::stored_apart && is_buffered_apart(key)) table_.erase(apart_key(key));
    const std::size_t start = unsaved_.size();
    IndexEntry::append(unsaved_, key, tag, value);
    buffer(IndexEntry::first_of(std::string_view(unsaved_).substr(start)));
    ++unsaved_count_;
  }

  void save(ByteSize limit) {
    if (unsaved_.empty()) return;
    if (buffered_count_ <= few_changes) {
      for (Range& range : ranges_) merge(range);
    } else {
      table_.put(log_key(next_record_++), {std::move(unsaved_)});
      // After a burst, each small commit takes a part of the log away.
      if (unsaved_count_ <= few_changes) merge(oldest_range());
      while (buffered_bytes_ > limit.bytes) merge(oldest_range());
    }
    unsaved_.clear();
    unsaved_count_ = 0;
    if (first_record_ != next_record_) trim_log();
  }

  void for_each(const Uuid& from, const Visitor& visit) const {
    std::string apart;
    const auto pass_on = [&](const IndexEntry& entry) {
      const std::optional<std::string_view> value = value_of(entry, apart);
      return !value || visit(entry.key(), *value);
    };
    for (std::size_t range = range_of(from); range < range_count; ++range) {
      const Uuid start = std::max(from, Uuid{std::uint64_t{range} << 56U, 0});
      const std::vector<IndexEntry> changes = ranges_[range].changes.sorted();
      auto change = std::ranges::lower_bound(changes, start, {}, &IndexEntry::key);
      bool goes_on = true;
      const bool is_last = buckets_.for_each(start, [&](const IndexEntry& stored) {
        if (range_of(stored.key()) != range) return false;
        while (goes_on && change != changes.end() && change->key() < stored.key()) goes_on = pass_on(*change++);
        const bool is_changed = change != changes.end() && change->key() == stored.key();
        return goes_on = goes_on && pass_on(is_changed ? *change++ : stored);
      });
      if (!goes_on || !std::all_of(change, changes.end(), pass_on) || (is_last && buffered_count_ == 0)) return;
    }
  }

 private:
  struct Range {
    ChangeBuffer changes;
    std::uint64_t first_record = no_record;  ///< of those in the log that have its changes
  };

  std::optional<std::string_view> value_of(const IndexEntry& entry, std::string& apart) const {
    if (entry.is_erased()) return std::nullopt;
    if (!entry.is_stored_apart()) return entry.value();
    std::optional<StoredValue> record = table_.get(apart_key(entry.key()));
    if (!record) return std::nullopt;
    return apart = std::move(record->bytes);
  }

  bool is_buffered_apart(const Uuid& key) const {
    const std::optional<IndexEntry> entry =
        has_buffered_apart_ ? ranges_[range_of(key)].changes.find(key) : std::nullopt;
    return entry && entry->is_stored_apart();
  }

  void buffer(const IndexEntry& entry) {
    Range& range = ranges_[range_of(entry.key())];
    range.first_record = std::min(range.first_record, next_record_);
    buffered_count_ -= range.changes.size();
    range.changes.add(entry);
    buffered_count_ += range.changes.size();
    buffered_bytes_ += entry.bytes().size();
    has_buffered_apart_ = has_buffered_apart_ || entry.is_stored_apart();
  }

  void trim_log() {
    for (const std::uint64_t needed = std::min(oldest_range().first_record, next_record_); first_record_ < needed;)
      table_.erase(log_key(first_record_++));
    if (first_record_ == next_record_) return table_.erase(unmerged_key);
    Encoder unmerged;
    for (const Range& range : ranges_) unmerged.number(std::min(range.first_record, next_record_));
    table_.put(unmerged_key, {unmerged.take()});
  }

  Range& oldest_range() { return *std::ranges::min_element(ranges_, {}, &Range::first_record); }

  void merge(Range& range) {
    if (range.changes.size() == 0) return;
    const ChangeBuffer changes = std::exchange(range, {}).changes;
    IndexBuckets::Visitor is_dropped;
    if (is_obsolete_) is_dropped = [this](const IndexEntry& entry) { return is_obsolete_(entry.value()); };
    for (const Uuid& key : buckets_.merge(changes.sorted(), is_dropped)) {
      // A bucket may reach into another range, which may have a newer value for an entry that was dropped.
      if (!is_buffered_apart(key)) table_.erase(apart_key(key));
    }
    buffered_count_ -= changes.size();
    buffered_bytes_ -= changes.entry_bytes();
  }

  Table& table_;
  const ValueTest& is_obsolete_;
  IndexBuckets buckets_;
  std::array<Range, range_count> ranges_;
  std::size_t buffered_count_ = 0;
  std::size_t buffered_bytes_ = 0;
  bool has_buffered_apart_ = false;
  std::uint64_t first_record_ = 0;
  std::uint64_t next_record_ = 0;
  std::string unsaved_;
  std::size_t unsaved_count_ = 0;
  std::string found_;
};

HashIndex::HashIndex(Table& table, ByteSize buffer) : table_(table), buffer_(buffer) {}
HashIndex::~HashIndex() = default;

HashIndex::State& HashIndex::state() {
  if (!state_) state_ = std::make_unique<State>(table_, is_obsolete_);
  return *state_;
}

std::optional<std::string_view> HashIndex::get(const Uuid& key) { return state().get(key); }

void HashIndex::put(const Uuid& key, std::string_view value) {
  if (value.size() <= IndexEntry::max_value_bytes)
    return state().change(key, static_cast<std::uint16_t>(value.size()), value);
  table_.put(apart_key(key), {std::string(value)});
  state().change(key, IndexEntry::stored_apart, value.substr(0, IndexEntry::head_bytes));
}

void HashIndex::erase(const Uuid& key) { state().change(key, IndexEntry::erased, {}); }

void HashIndex::save() {
  if (state_) state_->save(buffer_);
}

void HashIndex::for_each(const Uuid& from, const Visitor& visit) { state().for_each(from, visit); }

}  // namespace sluice
