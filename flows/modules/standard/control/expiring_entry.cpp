#include <string>

#include <sluice/flows/modules/standard/control/expiring_entry.hpp>
#include <sluice/flows/sdk/digest.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::string_view expiring_prefix = "e";

/// When it expires, and when it was written.
constexpr std::size_t header_bytes = 16;

// A sweep ends at whichever comes first.
constexpr int max_live_per_sweep = 2;
constexpr int max_reads_per_sweep = 32;

}  // namespace

// Names may come from untrusted input, so the digest must resist collisions.
ExpiringEntry::Key ExpiringEntry::key_for(std::string_view name) {
  Key key{expiring_prefix.front()};
  codecs::digest_of(codecs::DigestAlgorithm::sha256, name).bytes().copy(key.data() + 1, key.size() - 1);
  return key;
}

ExpiringEntry::ExpiringEntry(Table& table, const Key& key, TimePoint now)
    : table_(table),
      key_(key),
      now_(now),
      stored_(table.get(this->key())),
      exists_(stored_ && Decoder(stored_->bytes).ordered_time() > now) {}

std::string_view ExpiringEntry::value() const {
  return exists_ && stored_ ? std::string_view(stored_->bytes).substr(header_bytes) : std::string_view();
}

void ExpiringEntry::write(std::string_view value, TimePoint until) {
  if (!stored_) sweep();
  Encoder encoder;
  encoder.reserve(header_bytes + value.size());
  table_.put(key(), {encoder.ordered_time(until).ordered_time(now_).raw(value).take()});
}

void ExpiringEntry::sweep() {
  std::optional<std::string> key(this->key());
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
