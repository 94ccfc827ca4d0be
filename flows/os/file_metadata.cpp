#include <array>
#include <cerrno>
#include <ctime>
#include <utility>
#include <vector>

#include <grp.h>
#include <pwd.h>

#include <sluice/flows/os/file_metadata.hpp>
#include <sluice/flows/os/file_system.hpp>

namespace sluice::os {
namespace {

constexpr const char* time_format = "%Y-%m-%dT%H:%M:%S%z";
constexpr std::string_view permission_letters = "rwxrwxrwx";

/// Calls one of the getpwnam_r(3) family, and returns a field of the entry that it finds.
template <class Result, class Key, class Entry, class Field>
std::optional<Result> look_up(int (*find)(Key, Entry*, char*, std::size_t, Entry**), Key key, Field Entry::* field) {
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> strings(1024);
  int code = 0;
  while ((code = find(key, &entry, strings.data(), strings.size(), &found)) == ERANGE)
    strings.resize(strings.size() * 2);
  if (code == EMFILE || code == ENFILE || code == ENOMEM) throw FileError("look up", "an account", code);
  if (found == nullptr) return std::nullopt;
  return Result(found->*field);
}

std::optional<std::uint32_t> account_number(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || !std::in_range<std::uint32_t>(*number)) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

}  // namespace

std::string file_time_text(TimePoint time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), time_format, &local)};
}

std::optional<TimePoint> parse_file_time(const std::string& text) {
  using namespace std::chrono;
  std::tm parts{};
  if (strptime(text.c_str(), time_format, &parts) != text.c_str() + text.size()) return std::nullopt;
  const year_month_day date = year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  const sys_seconds time =
      sys_days(date) + hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec - parts.tm_gmtoff);
  if (!date.ok() || abs(time.time_since_epoch()) >= floor<seconds>(Duration::max())) return std::nullopt;
  return time;
}

std::string permissions_text(std::uint32_t permissions) {
  std::string text(permission_letters);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((permissions & (0400U >> i)) == 0) text[i] = '-';
  }
  return text;
}

std::optional<std::uint32_t> parse_permissions(std::string_view text) {
  std::uint32_t permissions = 0;
  if (text.size() == 3 && text.find_first_not_of("01234567") == std::string_view::npos) {
    for (const char digit : text) permissions = permissions * 8 + static_cast<std::uint32_t>(digit - '0');
    return permissions;
  }
  for (const char letter : text) permissions = permissions * 2 + (letter == '-' ? 0 : 1);
  return permissions_text(permissions) == text ? std::optional(permissions) : std::nullopt;
}

std::string user_name(std::uint32_t user) {
  return look_up<std::string>(getpwuid_r, user, &passwd::pw_name).value_or(std::to_string(user));
}

std::string group_name(std::uint32_t group) {
  return look_up<std::string>(getgrgid_r, group, &group::gr_name).value_or(std::to_string(group));
}

std::optional<std::uint32_t> find_user(const std::string& name) {
  const auto user = look_up<std::uint32_t>(getpwnam_r, name.c_str(), &passwd::pw_uid);
  return user ? user : account_number(name);
}

std::optional<std::uint32_t> find_group(const std::string& name) {
  const auto found = look_up<std::uint32_t>(getgrnam_r, name.c_str(), &group::gr_gid);
  return found ? found : account_number(name);
}

}  // namespace sluice::os
