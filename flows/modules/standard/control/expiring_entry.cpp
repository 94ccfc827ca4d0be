#include <array>

#include <sluice/flows/modules/standard/control/expiring_entry.hpp>
#include <sluice/flows/sdk/digest.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::standard_module {
namespace {

// Entries that never expire have their own prefix, so that a sweep does not waste reads on them.
constexpr std::string_view expiring_prefix = "e";
constexpr std::string_view permanent_prefix = "l";

constexpr std::size_t header_bytes = 16;

// A sweep ends at whichever comes first.
constexpr int max_live_per_sweep = 2;
constexpr int max_reads_per_sweep = 32;

/// Names may come from untrusted input, so the digest must resist collisions.
std::string strong_digest(std::string_view name) {
  return std::string(codecs::digest_of(codecs::DigestAlgorithm::sha256, name).bytes());
}

std::string joined(std::string_view prefix, std::string_view key) { return Encoder(prefix).raw(key).take(); }

}  // namespace

ExpiringEntry::ExpiringEntry(Table& table, std::string_view name, TimePoint now)
    : table_(table), key_(strong_digest(name)), now_(now) {
  std::optional<StoredValue> record = table_.get(joined(permanent_prefix, key_));
  is_permanent_ = record.has_value();
  if (!record) record = table_.get(joined(expiring_prefix, key_));
  is_expiring_ = record && !is_permanent_;
  if (!record) return;
  Decoder decoder(record->bytes);
  if (decoder.ordered_time() <= now) return;
  written_ = decoder.ordered_time();
  value_ = std::move(record->bytes.erase(0, header_bytes));
}

void ExpiringEntry::write(std::string_view value, TimePoint until) {
  const bool is_permanent = until == TimePoint::max();
  if (is_permanent != is_permanent_) erase();
  if (!is_permanent && !is_expiring_) sweep();
  table_.put(joined(is_permanent ? permanent_prefix : expiring_prefix, key_),
             {Encoder().ordered_time(until).ordered_time(now_).raw(value).take()});
}

void ExpiringEntry::erase() {
  if (is_permanent_ || is_expiring_) table_.erase(joined(is_permanent_ ? permanent_prefix : expiring_prefix, key_));
}

void ExpiringEntry::sweep() {
  std::optional<std::string> key = joined(expiring_prefix, key_);
  for (int live = 0, reads = 0; live < max_live_per_sweep && reads < max_reads_per_sweep; ++reads) {
    key = table_.next(expiring_prefix, *key);
    if (!key) key = table_.first(expiring_prefix);
    if (!key) return;
    if (Decoder(table_.get(*key).value_or(StoredValue{}).bytes).ordered_time() <= now_) {
      table_.erase(*key);
    } else {
      ++live;
    }
  }
}

}  // namespace sluice::standard_module
