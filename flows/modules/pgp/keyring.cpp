#include <sluice/flows/modules/pgp/keyring.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::pgp_module {
namespace {

/// How well a search fits a key. A better fit hides all worse ones.
enum class Fit : std::uint8_t { none, part_of_user, user, id };

std::string fingerprint_of(rnp_key_handle_t key) { return take_text(ask<char*>(rnp_key_get_fprint, key)); }

/// Whether the search is a part of the user ID. A mail address must be whole there, so that `ann@example.com` never
/// finds `joann@example.com`.
bool is_part_of(std::string_view user, std::string_view search) {
  const std::size_t start = user.find(search);
  if (start == std::string_view::npos) return false;
  const std::size_t sign = search.find('@');
  if (sign == 0 || search.find('.', sign) == std::string_view::npos) return true;
  const auto is_edge = [&](std::size_t at) {
    return at >= user.size() || std::string_view(" <>()").find(user[at]) != std::string_view::npos;
  };
  const std::size_t end = start + search.size();
  return (start == 0 || is_edge(start - 1) || is_edge(start)) && (is_edge(end) || is_edge(end - 1));
}

Fit fit_of(rnp_key_handle_t key, std::string_view search) {
  const std::string_view id = search.starts_with("0x") ? search.substr(2) : search;
  if (equals_ignoring_case(id, take_text(ask<char*>(rnp_key_get_keyid, key))) ||
      equals_ignoring_case(id, fingerprint_of(key))) {
    return Fit::id;
  }
  Fit fit = Fit::none;
  const auto count = ask<std::size_t>(rnp_key_get_uid_count, key);
  for (std::size_t index = 0; index < count; ++index) {
    const Handle<rnp_uid_handle_st, rnp_uid_handle_destroy> handle(
        ask<rnp_uid_handle_t>(rnp_key_get_uid_handle_at, key, index));
    if (!ask<bool>(rnp_uid_is_valid, handle.get())) continue;
    const std::string user = take_text(ask<char*>(rnp_key_get_uid_at, key, index));
    if (user == search || user.ends_with(fmt::format("<{}>", search))) return Fit::user;
    if (is_part_of(user, search)) fit = Fit::part_of_user;
  }
  return fit;
}

/// The key itself, or else its newest subkey that will do. Null if there is none.
Key usable_key(Key key, const char* usage) {
  if (!ask<bool>(rnp_key_is_valid, key.get())) return nullptr;
  if (ask<bool>(rnp_key_allows_usage, key.get(), usage)) return key;
  rnp_key_handle_t subkey = nullptr;
  return rnp_key_get_default_key(key.get(), usage, 0, &subkey) == RNP_SUCCESS ? Key(subkey) : nullptr;
}

}  // namespace

Keyring::Keyring(const KeyService* public_keys, const KeyService* private_keys, FileSystem& files) {
  rnp_ffi_t rnp = nullptr;
  check_result(rnp_ffi_create(&rnp, RNP_KEYSTORE_GPG, RNP_KEYSTORE_GPG));
  rnp_.reset(rnp);
  const char* property = public_key_service;
  try {
    if (public_keys != nullptr) import(*public_keys, RNP_LOAD_SAVE_PUBLIC_KEYS, files);
    for (const Key& key : keys()) public_fingerprints_.insert(fingerprint_of(key.get()));
    property = private_key_service;
    if (private_keys != nullptr) {
      import(*private_keys, RNP_LOAD_SAVE_PUBLIC_KEYS | RNP_LOAD_SAVE_SECRET_KEYS, files);
      unlock(private_keys->password());
    }
  } catch (const Error& error) {
    throw Outage("{}: {}", property, error.what());
  }
}

void Keyring::import(const KeyService& service, std::uint32_t flags, FileSystem& files) const {
  constexpr auto failure = "the keyring holds no OpenPGP keys that can be read";
  for (const std::string& bytes : service.keyrings(files)) {
    rnp_input_t opened = nullptr;
    check_result(
        rnp_input_from_memory(&opened, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), false),
        failure);
    const Input input(opened);
    check_result(rnp_import_keys(rnp(), input.get(), flags, nullptr), failure);
  }
}

void Keyring::unlock(const std::string& password) const {
  bool has_private_key = false;
  bool has_unlocked = false;
  for (const Key& key : keys()) {
    if (!ask<bool>(rnp_key_have_secret, key.get())) continue;
    has_private_key = true;
    has_unlocked |=
        !ask<bool>(rnp_key_is_locked, key.get()) || rnp_key_unlock(key.get(), password.c_str()) == RNP_SUCCESS;
  }
  if (!has_private_key) throw Error("the keyring holds no private key");
  if (!has_unlocked) throw Error("Key Password unlocks none of the keys");
}

std::vector<Key> Keyring::keys() const {
  rnp_identifier_iterator_t made = nullptr;
  check_result(rnp_identifier_iterator_create(rnp(), &made, "fingerprint"));
  const Handle<rnp_identifier_iterator_st, rnp_identifier_iterator_destroy> iterator(made);
  std::vector<Key> all;
  while (const auto* const fingerprint = ask<const char*>(rnp_identifier_iterator_next, iterator.get())) {
    all.emplace_back(ask<rnp_key_handle_t>(rnp_locate_key, rnp(), "fingerprint", fingerprint));
  }
  return all;
}

bool Keyring::is_public_key(const Key& key) const { return public_fingerprints_.contains(fingerprint_of(key.get())); }

Key Keyring::find(std::string_view search, const char* usage) const {
  search = trim(search);
  if (search.empty()) throw Error("the search for a key is empty");
  Fit best = Fit::none;
  std::vector<Key> found;
  for (Key& key : keys()) {
    const Fit fit = fit_of(key.get(), search);
    if (fit == Fit::none || fit < best) continue;
    if (fit > best) found.clear();
    best = fit;
    if (Key usable = usable_key(std::move(key), usage)) found.push_back(std::move(usable));
  }
  if (best == Fit::none) throw Error("no key fits {}", quote(search));
  if (found.empty()) throw Error("the key for {} is expired, revoked or not meant to {}", quote(search), usage);
  if (found.size() > 1) throw Error("{} keys fit {}; name one by its key ID", found.size(), quote(search));
  return std::move(found.front());
}

std::shared_ptr<Keyring> KeyringPool::borrow(Step& step) const {
  std::unique_ptr<Keyring> keyring;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    keyring = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!keyring)
    keyring = std::make_unique<Keyring>(public_keys_.get(), private_keys_.get(), step.environment().files());
  return {keyring.release(), [this](Keyring* returned) {
            const std::scoped_lock lock(mutex_);
            idle_.emplace_back(returned);
          }};
}

}  // namespace sluice::pgp_module
