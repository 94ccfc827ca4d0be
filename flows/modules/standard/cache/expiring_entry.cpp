#include <array>

#include <sluice/flows/modules/standard/cache/expiring_entry.hpp>
#include <sluice/flows/sdk/digest.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::standard_module {
namespace {

// Entries that never age lie apart, so that a sweep does not spend its looks on them.
constexpr std::string_view aging_prefix = "e";
constexpr std::string_view lasting_prefix = "l";

constexpr std::size_t header_bytes = 16;

// A sweep ends at whichever comes first.
constexpr int live_per_sweep = 2;
constexpr int looks_per_sweep = 32;

/// Names may come from outsiders, who must not be able to make one pass for another.
std::string strong_digest(std::string_view name) {
  return std::string(codecs::digest_of(codecs::DigestAlgorithm::sha256, name).bytes());
}

std::string joined(std::string_view prefix, std::string_view key) { return Encoder(prefix).raw(key).take(); }

}  // namespace

ExpiringEntry::ExpiringEntry(Table& table, std::string_view name, TimePoint now)
    : table_(table), key_(strong_digest(name)), now_(now) {
  std::optional<StoredValue> record = table_.get(joined(lasting_prefix, key_));
  is_lasting_ = record.has_value();
  if (!record) record = table_.get(joined(aging_prefix, key_));
  is_aging_ = record && !is_lasting_;
  if (!record) return;
  Decoder decoder(record->bytes);
  if (decoder.ordered_time() <= now) return;
  written_ = decoder.ordered_time();
  value_ = std::move(record->bytes.erase(0, header_bytes));
}

void ExpiringEntry::write(std::string_view value, TimePoint until) {
  const bool lasts = until == TimePoint::max();
  if (lasts != is_lasting_) erase();
  if (!lasts && !is_aging_) sweep();
  table_.put(joined(lasts ? lasting_prefix : aging_prefix, key_),
             {Encoder().ordered_time(until).ordered_time(now_).raw(value).take()});
}

void ExpiringEntry::erase() {
  if (is_lasting_ || is_aging_) table_.erase(joined(is_lasting_ ? lasting_prefix : aging_prefix, key_));
}

void ExpiringEntry::sweep() {
  std::optional<std::string> key = joined(aging_prefix, key_);
  for (int live = 0, looks = 0; live < live_per_sweep && looks < looks_per_sweep; ++looks) {
    key = table_.next(aging_prefix, *key);
    if (!key) key = table_.first(aging_prefix);
    if (!key) return;
    if (Decoder(table_.get(*key).value_or(StoredValue{}).bytes).ordered_time() <= now_) {
      table_.erase(*key);
    } else {
      ++live;
    }
  }
}

}  // namespace sluice::standard_module
