#include <algorithm>

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/digest.hpp>
#include <sluice/flows/os/path_lock.hpp>
#include <sluice/tools/operate/users.hpp>

namespace sluice::operate {
namespace {

using Bits = std::array<unsigned char, 32>;

std::string hexadecimal(const Bits& bits) { return fmt::format("{:02x}", fmt::join(bits, "")); }

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

/// scrypt with N = 2^14, r = 8 and p = 5, which takes 16 MB.
std::string password_hash(std::string_view password, std::string_view salt) {
  Bits hash{};
  if (EVP_PBE_scrypt(password.data(), password.size(), bytes_of(salt), salt.size(), 1U << 14U, 8, 5, 0, hash.data(),
                     hash.size()) != 1) {
    throw Error("the password cannot be hashed");
  }
  return hexadecimal(hash);
}

}  // namespace

UserRole role_named(std::string_view name) {
  const auto* const found = std::ranges::find(role_names, name);
  if (found == role_names.end()) throw Error("there is no role {}", quote(name));
  return static_cast<UserRole>(found - role_names.begin());
}

// These two avoid the set-up of OpenSSL, which would take megabytes in every flow that serves its page.

std::string new_token() {
  Bits bits{};
  if (getentropy(bits.data(), bits.size()) != 0) throw Error("the system gives no random bytes");
  return hexadecimal(bits);
}

std::string token_hash(std::string_view token) {
  return codecs::digest_of(codecs::DigestAlgorithm::sha256, token).hexadecimal();
}

User User::with_token(UserRole role, std::string_view token) { return {role, token_hash(token)}; }

User User::with_password(UserRole role, std::string_view password) {
  std::string salt = new_token();
  return {role, password_hash(password, salt), std::move(salt)};
}

bool User::verify(std::string_view secret) const {
  const std::string given = has_password() ? password_hash(secret, salt) : token_hash(secret);
  return given.size() == hash.size() && CRYPTO_memcmp(given.data(), hash.data(), hash.size()) == 0;
}

Users read_users(const ControlDirectory& directory) {
  Users users;
  try {
    const Json stored = parse_json(directory.read(users_file).value_or("{}"));
    for (const Json& user : stored.items) {
      const auto text = [&](const char* key) { return user.find(key) != nullptr ? user.find(key)->text : ""; };
      users[user.key] = {role_named(text("role")), text("hash"), text("salt")};
    }
  } catch (const JsonError&) {
    throw Error("{} is damaged: restore it, or remove it and add the users again", directory.path(users_file));
  }
  const std::string token(trim(directory.read(ControlDirectory::token_file).value_or("")));
  if (!token.empty()) users[std::string(owner_name)] = User::with_token(UserRole::admin, token);
  return users;
}

void change_users(const ControlDirectory& directory, const std::function<void(Users&)>& change) {
  directory.create();
  const os::PathLock lock(directory.path());
  lock.wait_for(os::PathLock::Kind::exclusive);
  Users users = read_users(directory);
  users.erase(std::string(owner_name));
  change(users);
  Json json = Json::object();
  for (const auto& [name, user] : users) {
    json.add(name, Json::object({{"role", name_of(user.role)}, {"hash", user.hash}, {"salt", user.salt}}));
  }
  directory.write(users_file, to_indented_text(json) + "\n");
}

}  // namespace sluice::operate
