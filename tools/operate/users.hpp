#pragma once

// The users of the web UI and the API, with their roles and hashed secrets.

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::operate {

/// Each role may do all that those before it may.
enum class UserRole { viewer, operating, admin };
inline constexpr std::array<std::string_view, 3> role_names{"viewer", "operator", "admin"};

/// Throws Error.
UserRole role_named(std::string_view name);
inline std::string_view name_of(UserRole role) { return role_names.at(static_cast<std::size_t>(role)); }

/// 256 random bits, in hexadecimal.
std::string new_token();

/// The hash that is stored in place of a token. It is a fast hash, since a token cannot be guessed.
std::string token_hash(std::string_view token);

struct User {
  static User with_token(UserRole role, std::string_view token);
  static User with_password(UserRole role, std::string_view password);

  bool has_password() const { return !salt.empty(); }

  /// Slow for a password.
  bool verify(std::string_view secret) const;

  UserRole role = UserRole::viewer;
  std::string hash;
  std::string salt;
};

using Users = std::map<std::string, User, std::less<>>;

/// Whoever can read ControlDirectory::token_file.
inline constexpr std::string_view owner_name = "admin";
inline constexpr std::string_view users_file = "users.json";

/// Includes the owner, if there is a token. These throw Error.
Users read_users(const ControlDirectory& directory);

/// Changes the users under a lock. `change` is not given the owner.
void change_users(const ControlDirectory& directory, const std::function<void(Users&)>& change);

}  // namespace sluice::operate
