#include <algorithm>
#include <array>
#include <cstdio>

#include <openssl/evp.h>
#include <unistd.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/cli/operating_commands.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/operate/audit_log.hpp>
#include <sluice/tools/operate/users.hpp>

namespace sluice {
namespace {

constexpr std::size_t least_password_bytes = 12;
constexpr std::size_t max_password_bytes = 1000;

std::string read_password() {
  std::array<char, max_password_bytes + 3> line{};
  const bool has_read = isatty(STDIN_FILENO) == 1
                            ? EVP_read_pw_string(line.data(), line.size() - 1, "Password: ", 1) == 0
                            : std::fgets(line.data(), line.size(), stdin) != nullptr;
  std::string password = has_read ? line.data() : "";
  if (password.starts_with("\xEF\xBB\xBF")) password.erase(0, 3);
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (password.size() < least_password_bytes || password.size() > max_password_bytes) {
    throw Error("a password takes {} to {} bytes", least_password_bytes, max_password_bytes);
  }
  return password;
}

User& known(Users& users, const std::string& name) {
  if (name == owner_name) throw Error("{} is whoever owns the data directory, and is always there", owner_name);
  const auto found = users.find(name);
  if (found == users.end()) throw Error("there is no user {}: `sluice user` lists them", quote(name));
  return found->second;
}

/// `role_for` checks the name, and says which role it is to have.
ExitCode set_secret(const OperatingArguments& arguments, const std::string& action,
                    const std::function<UserRole(Users&)>& role_for) {
  const ControlDirectory directory(arguments.data_directory);
  directory.create();
  const std::string secret = arguments.password ? read_password() : new_token();
  UserRole role{};
  change_users(directory, [&](Users& users) {
    role = role_for(users);
    users[arguments.subject] = arguments.password ? User::with_password(role, secret) : User::with_token(role, secret);
  });
  AuditLog(directory).add(Principal::local(), {action, fmt::format("{} ({})", arguments.subject, name_of(role))});
  if (arguments.json) {
    fmt::print("{}\n", to_text(Json::object({{"name", arguments.subject},
                                             {"role", name_of(role)},
                                             {"token", arguments.password ? Json() : secret}})));
  } else if (!arguments.password) {
    fmt::print(stderr, "The token of {} ({}), which is shown only now:\n", arguments.subject, name_of(role));
    fmt::print("{}\n", secret);
  }
  return ExitCode::fine;
}

}  // namespace

ExitCode list_users_command(const OperatingArguments& arguments) {
  const ControlDirectory directory(arguments.data_directory);
  directory.create();
  Json json = Json::array();
  TextTable table("<<<");
  table.add({"user", "role", "signs in with"});
  for (const auto& [name, user] : read_users(directory)) {
    const char* secret = user.has_password() ? "password" : "token";
    json.items.push_back(Json::object({{"name", name}, {"role", name_of(user.role)}, {"secret", secret}}));
    table.add({name, std::string(name_of(user.role)), secret});
  }
  fmt::print("{}", arguments.json ? to_indented_text(Json::object({{"users", json}})) + "\n" : table.text());
  return ExitCode::fine;
}

ExitCode add_user_command(const OperatingArguments& arguments) {
  const std::string& name = arguments.subject;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-' || c == '@';
  };
  if (name.empty() || name.size() > 100 || !std::ranges::all_of(name, is_allowed)) {
    throw Error("a user's name takes 1 to 100 letters, digits and . _ - @");
  }
  return set_secret(arguments, "user add", [&](const Users& users) {
    if (name == owner_name || users.contains(name)) throw Error("there is a user {} already", quote(name));
    return role_named(arguments.role);
  });
}

ExitCode reset_user_command(const OperatingArguments& arguments) {
  if (arguments.subject != owner_name || arguments.password) {
    return set_secret(arguments, "user reset", [&](Users& users) { return known(users, arguments.subject).role; });
  }
  const ControlDirectory directory(arguments.data_directory);
  directory.write(ControlDirectory::token_file, new_token() + "\n");
  AuditLog(directory).add(Principal::local(), {"user reset", arguments.subject});
  const std::string path = directory.path(ControlDirectory::token_file);
  fmt::print("{}\n", arguments.json ? to_text(Json::object({{"name", owner_name}, {"file", path}}))
                                    : "The new token is in " + path);
  return ExitCode::fine;
}

ExitCode remove_user_command(const OperatingArguments& arguments) {
  const ControlDirectory directory(arguments.data_directory);
  change_users(directory, [&](Users& users) {
    known(users, arguments.subject);
    users.erase(arguments.subject);
  });
  AuditLog(directory).add(Principal::local(), {"user remove", arguments.subject});
  if (arguments.json) fmt::print("{}\n", to_text(Json::object({{"name", arguments.subject}})));
  return ExitCode::fine;
}

}  // namespace sluice
