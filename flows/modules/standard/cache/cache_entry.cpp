#include <sluice/flows/modules/standard/cache/cache_entry.hpp>
#include <sluice/flows/sdk/digest.hpp>

namespace sluice::standard_module {

// Names may come from untrusted input, so the digest must resist collisions.
CacheEntry::CacheEntry(Table& shared_state, std::string_view name, TimePoint now) : table_(shared_state), now_(now) {
  codecs::digest_of(codecs::DigestAlgorithm::sha256, name).bytes().copy(key_.data() + 1, CacheRecord::digest_bytes);
  stored_ = table_.get(key());
}

void CacheEntry::write(std::string_view value, TimePoint until) {
  table_.put(key(), {CacheRecord{until, now_, value}.encode()});
}

void CacheEntry::erase() {
  if (stored_) table_.erase(key());
}

}  // namespace sluice::standard_module
