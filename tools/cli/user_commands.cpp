#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include <openssl/evp.h>
#include <unistd.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/operate/audit_log.hpp>
#include <sluice/tools/operate/users.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string data_directory = command::default_data_directory;
  std::string name;
  std::string role = "viewer";
  bool password = false;
  bool json = false;
};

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
    throw Error("a password must have {} to {} bytes", least_password_bytes, max_password_bytes);
  }
  return password;
}

operate::User& known(operate::Users& users, const std::string& name) {
  if (name == operate::owner_name)
    throw Error("{} is the owner of the data directory, and cannot be changed or removed", operate::owner_name);
  const auto found = users.find(name);
  if (found == users.end()) throw Error("there is no user {}: `sluice user` lists them", quote(name));
  return found->second;
}

/// `role_for` checks the name, and says which role it is to have.
ExitCode set_secret(const Arguments& arguments, const std::string& action,
                    const std::function<operate::UserRole(operate::Users&)>& role_for) {
  const operate::ControlDirectory directory(arguments.data_directory);
  directory.create();
  const std::string secret = arguments.password ? read_password() : operate::new_token();
  operate::UserRole role{};
  operate::change_users(directory, [&](operate::Users& users) {
    role = role_for(users);
    users[arguments.name] =
        arguments.password ? operate::User::with_password(role, secret) : operate::User::with_token(role, secret);
  });
  operate::AuditLog(directory).add(operate::Principal::local(),
                                   {action, fmt::format("{} ({})", arguments.name, operate::name_of(role))});
  if (arguments.json) {
    fmt::print("{}\n", to_text(Json::object({{"name", arguments.name},
                                             {"role", operate::name_of(role)},
                                             {"token", arguments.password ? Json() : secret}})));
  } else if (!arguments.password) {
    fmt::print(stderr, "The token of {} ({}), which is shown only now:\n", arguments.name, operate::name_of(role));
    fmt::print("{}\n", secret);
  }
  return ExitCode::fine;
}

ExitCode list_users_command(const Arguments& arguments) {
  const operate::ControlDirectory directory(arguments.data_directory);
  directory.create();
  Json json = Json::array();
  command::TextTable table("<<<");
  table.add({"user", "role", "signs in with"});
  for (const auto& [name, user] : operate::read_users(directory)) {
    const char* secret = user.has_password() ? "password" : "token";
    json.items.push_back(Json::object({{"name", name}, {"role", operate::name_of(user.role)}, {"secret", secret}}));
    table.add({name, std::string(operate::name_of(user.role)), secret});
  }
  fmt::print("{}", arguments.json ? to_indented_text(Json::object({{"users", json}})) + "\n" : table.text());
  return ExitCode::fine;
}

ExitCode add_user_command(const Arguments& arguments) {
  const std::string& name = arguments.name;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-' || c == '@';
  };
  if (name.empty() || name.size() > 100 || !std::ranges::all_of(name, is_allowed)) {
    throw Error("a user's name must have 1 to 100 letters, digits and . _ - @");
  }
  return set_secret(arguments, "user add", [&](const operate::Users& users) {
    if (name == operate::owner_name || users.contains(name)) throw Error("there is a user {} already", quote(name));
    return operate::role_named(arguments.role);
  });
}

ExitCode reset_user_command(const Arguments& arguments) {
  if (arguments.name != operate::owner_name || arguments.password) {
    return set_secret(arguments, "user reset",
                      [&](operate::Users& users) { return known(users, arguments.name).role; });
  }
  const operate::ControlDirectory directory(arguments.data_directory);
  directory.write(operate::ControlDirectory::token_file, operate::new_token() + "\n");
  operate::AuditLog(directory).add(operate::Principal::local(), {"user reset", arguments.name});
  const std::string path = directory.path(operate::ControlDirectory::token_file);
  fmt::print("{}\n", arguments.json ? to_text(Json::object({{"name", operate::owner_name}, {"file", path}}))
                                    : "The new token is in " + path);
  return ExitCode::fine;
}

ExitCode remove_user_command(const Arguments& arguments) {
  const operate::ControlDirectory directory(arguments.data_directory);
  operate::change_users(directory, [&](operate::Users& users) {
    known(users, arguments.name);
    users.erase(arguments.name);
  });
  operate::AuditLog(directory).add(operate::Principal::local(), {"user remove", arguments.name});
  if (arguments.json) fmt::print("{}\n", to_text(Json::object({{"name", arguments.name}})));
  return ExitCode::fine;
}

}  // namespace

void add_user_commands(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const auto add = [&](Command parent, const char* name, const char* help, ExitCode (*perform)(const Arguments&)) {
    const Command added = parent.subcommand(name, help);
    command::add_data_directory(added, arguments->data_directory);
    command::add_json(added, arguments->json);
    added.on_run([arguments, perform] { return perform(*arguments); });
    return added;
  };

  const Command user = add(sluice, "user", "List, add or remove users of the web UI and the API", list_users_command);
  add(user, "list", "List the users (the default)", list_users_command);
  const Command create = add(user, "add", "Add a user, and print the token", add_user_command);
  const Command reset = add(user, "reset", "Give a user a new token or password", reset_user_command);
  const Command remove = add(user, "remove", "Remove a user", remove_user_command);

  create.option("--role", arguments->role, "What the user may do")
      .one_of({operate::role_names.begin(), operate::role_names.end()})
      .show_default();
  for (const Command each : {create, reset}) {
    each.flag("--password", arguments->password, "Read a password from stdin instead of making a token");
  }
  for (const Command each : {create, reset, remove}) {
    each.option("NAME", arguments->name, "Letters, digits and . _ - @").required();
  }
}

}  // namespace sluice::cli
