#pragma once

// The keys of one processor, loaded into RNP.

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/pgp/key_service.hpp>
#include <sluice/flows/modules/pgp/rnp_calls.hpp>

namespace sluice::pgp_module {

/// One instance of RNP, with its private keys unlocked. Not thread-safe.
class Keyring {
 public:
  /// Either service may be null. Throws Outage if the keys cannot be read or unlocked.
  Keyring(const KeyService* public_keys, const KeyService* private_keys, FileSystem& files);

  rnp_ffi_t rnp() const { return rnp_.get(); }

  /// The key or subkey for `usage`, which is `encrypt` or `sign`. `search` is a key ID, a fingerprint, or a part of a
  /// user ID. Throws Error unless exactly one key that is neither expired nor revoked fits.
  Key find(std::string_view search, const char* usage) const;

  /// Whether the key came from Public Key Service. A signature by a key that is only in the other service is not
  /// trusted.
  bool is_public_key(const Key& key) const;

 private:
  void import(const KeyService& service, std::uint32_t flags, FileSystem& files) const;
  void unlock(const std::string& password) const;
  std::vector<Key> keys() const;

  Handle<rnp_ffi_st, rnp_ffi_destroy> rnp_;
  std::set<std::string> public_fingerprints_;
};

/// Lends each thread a Keyring of its own. Thread-safe.
class KeyringPool {
 public:
  KeyringPool(std::shared_ptr<KeyService> public_keys, std::shared_ptr<KeyService> private_keys)
      : public_keys_(std::move(public_keys)), private_keys_(std::move(private_keys)) {}

  /// The keyring goes back when the result is destroyed.
  std::shared_ptr<Keyring> borrow(Step& step) const;

 private:
  std::shared_ptr<KeyService> public_keys_;
  std::shared_ptr<KeyService> private_keys_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Keyring>> idle_;
};

}  // namespace sluice::pgp_module
