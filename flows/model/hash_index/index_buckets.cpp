#include <sluice/flows/model/hash_index/index_buckets.hpp>

namespace sluice {
namespace {

constexpr std::string_view bucket_prefix = "h";

/// Two buckets fit a page of LMDB.
constexpr std::size_t max_bucket_bytes = 1900;

constexpr std::size_t filter_words = mebibytes(4).bytes / sizeof(std::uint64_t);
constexpr std::size_t vain_searches_before_filter = 4096;

std::string bucket_key(const Uuid& bound) { return Encoder(bucket_prefix).uuid(bound).take(); }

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

std::optional<IndexEntry> IndexBuckets::find(const Uuid& key) {
  if (!filter_.empty() && (~filter_[filter_word(key)] & filter_bits(key)) != 0) return std::nullopt;
  if (const std::optional<std::string> bucket = table_.seek(bucket_prefix, bucket_key(key))) {
    found_ = table_.get(*bucket).value().bytes;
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

/// Entries that are too many for one bucket are divided evenly. The last part keeps the key.
void IndexBuckets::write(const std::string& key, std::string_view entries) {
  if (entries.empty()) return table_.erase(key);
  while (entries.size() > max_bucket_bytes) {
    const std::size_t share = entries.size() / (entries.size() / max_bucket_bytes + 1);
    std::string_view rest = entries;
    Uuid last;
    while (entries.size() - rest.size() < share) last = IndexEntry::take_from(rest).key();
    if (rest.empty()) break;
    table_.put(bucket_key(last), {std::string(entries.substr(0, entries.size() - rest.size()))});
    entries = rest;
  }
  table_.put(key, {std::string(entries)});
}

std::vector<Uuid> IndexBuckets::merge(std::span<const IndexEntry> changes, const Visitor& is_dropped) {
  std::vector<Uuid> no_longer_apart;
  std::string merged;
  for (auto change = changes.begin(); change != changes.end();) {
    const std::optional<std::string> found = table_.seek(bucket_prefix, bucket_key(change->key()));
    const std::string old = found ? table_.get(*found).value().bytes : std::string();
    const std::string key = found.value_or(bucket_key({UINT64_MAX, UINT64_MAX}));
    const Uuid bound = Decoder(std::string_view(key).substr(bucket_prefix.size())).uuid();

    merged.clear();
    std::string_view rest = old;
    for (; change != changes.end() && change->key() <= bound; ++change) {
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
    if (merged != old) write(key, merged);
  }
  return no_longer_apart;
}

bool IndexBuckets::for_each(const Uuid& from, const Visitor& visit) const {
  for (auto key = table_.seek(bucket_prefix, bucket_key(from)); key; key = table_.next(bucket_prefix, *key)) {
    const std::string entries = table_.get(*key).value().bytes;
    for (std::string_view rest = entries; !rest.empty();) {
      const IndexEntry entry = IndexEntry::take_from(rest);
      if (entry.key() >= from && !visit(entry)) return false;
    }
  }
  return true;
}

}  // namespace sluice
