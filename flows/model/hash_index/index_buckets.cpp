#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/model/hash_index/index_buckets.hpp>

namespace sluice {
namespace {

constexpr std::string_view bucket_prefix = "h";

/// Two buckets fit a page of LMDB.
constexpr std::size_t max_bucket_bytes = 1900;

constexpr std::size_t filter_words = mebibytes(4).bytes / sizeof(std::uint64_t);
constexpr std::size_t vain_searches_before_filter = 4096;

constexpr unsigned hint_bits = 18;
constexpr std::size_t seeks_before_hints = 4096;
constexpr std::size_t max_hints_for_bucket = 256;

std::size_t hint_for(std::uint64_t high) { return high >> (64 - hint_bits); }

class BucketKey {
 public:
  explicit BucketKey(std::uint64_t bound) { write_ordered(UINT64_MAX, write_ordered(bound, bytes_.data() + 1)); }
  operator std::string_view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, 17> bytes_{bucket_prefix.front()};
};

/// The words follow the order of the keys, so that a merge walks through the filter once.
std::size_t filter_word(const Uuid& key) { return key.high / (UINT64_MAX / filter_words + 1); }

std::uint64_t filter_bits(const Uuid& key) {
  std::uint64_t bits = 0;
  for (unsigned shift = 40; shift < 64; shift += 6) bits |= std::uint64_t{1} << (key.low >> shift & 63U);
  return bits;
}

void drop(std::string& entries, const IndexBuckets::Visitor& is_dropped, std::vector<Uuid>& no_longer_apart) {
  std::string kept;
  kept.reserve(entries.size());
  for (std::string_view rest = entries; !rest.empty();) {
    const IndexEntry entry = IndexEntry::take_from(rest);
    if (!is_dropped(entry)) {
      kept.append(entry.bytes());
    } else if (entry.is_stored_apart()) {
      no_longer_apart.push_back(entry.key());
    }
  }
  entries = std::move(kept);
}

}  // namespace

void IndexBuckets::add_to_filter(const Uuid& key) {
  if (!filter_.empty()) filter_[filter_word(key)] |= filter_bits(key);
}

void IndexBuckets::build_filter() {
  filter_.assign(filter_words, 0);
  keys_at_build_ = vain_searches_ = 0;
  for_each({}, [&](const IndexEntry& entry) {
    add_to_filter(entry.key());
    ++keys_at_build_;
    return true;
  });
}

void IndexBuckets::note_bucket(std::uint64_t bound, std::string_view entries) {
  if (hints_.empty() || entries.empty()) return;
  const std::size_t first = hint_for(IndexEntry::first_of(entries).key().high);
  if (hint_for(hints_[first]) != first || hints_[first] > bound) hints_[first] = bound;
  const std::size_t last = std::min(hint_for(bound), first + max_hints_for_bucket);
  for (std::size_t hint = first + 1; hint <= last; ++hint) hints_[hint] = bound;
}

/// Returns false if the key comes after all buckets.
bool IndexBuckets::read_bucket_for(const Uuid& key) {
  if (!hints_.empty()) {
    const std::size_t hint = hint_for(key.high);
    found_bound_ = hints_[hint] >= key.high || hint + 1 == hints_.size() ? hints_[hint] : hints_[hint + 1];
    std::optional<StoredValue> bucket = found_bound_ >= key.high ? table_.get(BucketKey(found_bound_)) : std::nullopt;
    if (bucket && IndexEntry::first_of(bucket->bytes).key() <= key) {
      found_ = std::move(bucket->bytes);
      return true;
    }
  }
  if (++seeks_ == seeks_before_hints) hints_.resize(std::size_t{1} << hint_bits);
  const std::optional<std::string> bucket = table_.seek(bucket_prefix, BucketKey(key.high));
  if (!bucket) return false;
  found_bound_ = Decoder(std::string_view(*bucket).substr(bucket_prefix.size())).ordered();
  found_ = table_.get(*bucket).value().bytes;
  note_bucket(found_bound_, found_);
  return true;
}

std::optional<IndexEntry> IndexBuckets::find(const Uuid& key) {
  if (!filter_.empty() && (~filter_[filter_word(key)] & filter_bits(key)) != 0) return std::nullopt;
  if (read_bucket_for(key)) {
    for (std::string_view rest = found_; !rest.empty();) {
      const IndexEntry entry = IndexEntry::take_from(rest);
      if (entry.key().high > key.high) break;
      if (entry.key() == key) return entry;
    }
  }
  // Erased keys stay in the filter, so it is built anew whenever its failures have cost more than that does.
  if (++vain_searches_ > vain_searches_before_filter + keys_at_build_ / 2) build_filter();
  return std::nullopt;
}

void IndexBuckets::put(std::uint64_t bound, std::string_view entries) {
  note_bucket(bound, entries);
  table_.put(BucketKey(bound), {std::string(entries)});
}

/// Entries that are too many for one bucket are divided evenly. The last part keeps the key.
void IndexBuckets::write(std::uint64_t bound, std::string_view entries) {
  if (entries.empty()) return table_.erase(BucketKey(bound));
  while (entries.size() > max_bucket_bytes) {
    const std::size_t share = entries.size() / (entries.size() / max_bucket_bytes + 1);
    std::string_view rest = entries;
    std::uint64_t last = 0;
    while (!rest.empty() && (entries.size() - rest.size() < share || IndexEntry::first_of(rest).key().high == last))
      last = IndexEntry::take_from(rest).key().high;
    if (rest.empty()) break;
    put(last, entries.substr(0, entries.size() - rest.size()));
    entries = rest;
  }
  put(bound, entries);
}

std::vector<Uuid> IndexBuckets::merge(std::span<const IndexEntry> changes, const Visitor& is_dropped) {
  std::vector<Uuid> no_longer_apart;
  std::string merged;
  for (auto change = changes.begin(); change != changes.end();) {
    if (!read_bucket_for(change->key())) {
      found_.clear();
      found_bound_ = UINT64_MAX;
    }
    merged.clear();
    std::string_view rest = found_;
    for (; change != changes.end() && change->key().high <= found_bound_; ++change) {
      const Uuid changed = change->key();
      const std::string_view before = rest;
      while (!rest.empty() && IndexEntry::first_of(rest).key() < changed) IndexEntry::take_from(rest);
      merged.append(before.substr(0, before.size() - rest.size()));
      if (!rest.empty() && IndexEntry::first_of(rest).key() == changed) {
        if (IndexEntry::take_from(rest).is_stored_apart() && !change->is_stored_apart())
          no_longer_apart.push_back(changed);
      }
      if (change->is_erased()) continue;
      merged.append(change->bytes());
      add_to_filter(changed);
    }
    merged.append(rest);
    if (is_dropped) drop(merged, is_dropped, no_longer_apart);
    if (merged != found_) write(found_bound_, merged);
  }
  return no_longer_apart;
}

bool IndexBuckets::for_each(const Uuid& from, const Visitor& visit) const {
  for (auto key = table_.seek(bucket_prefix, BucketKey(from.high)); key; key = table_.next(bucket_prefix, *key)) {
    const std::string entries = table_.get(*key).value().bytes;
    for (std::string_view rest = entries; !rest.empty();) {
      const IndexEntry entry = IndexEntry::take_from(rest);
      if (entry.key() >= from && !visit(entry)) return false;
    }
  }
  return true;
}

}  // namespace sluice
