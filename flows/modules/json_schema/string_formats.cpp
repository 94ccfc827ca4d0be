#include <algorithm>
#include <array>
#include <map>
#include <string>

#include <arpa/inet.h>

#include <sluice/flows/modules/json_schema/string_formats.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

std::map<std::string_view, std::string> format_patterns() {
  const std::string leap_year = R"((?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00))";
  const std::string date =
      R"((?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)|)" +
      leap_year + "-02-29)";
  const std::string minute = R"((?:[01]\d|2[0-3]):[0-5]\d)";
  const std::string time = minute + R"(:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-])" + minute + ")";
  const std::string label = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
  const std::string host = R"((?=.{1,253}$))" + label + R"((?:\.)" + label + ")*";
  const std::string atom = R"([\w!#$%&'*+/=?^`{|}~-]++)";
  const std::string uri_part = R"((?:[\w.~:/?@!$&'()*+,;=\[\]-]++|%\p{XDigit}{2})*+)";
  const std::string reference = uri_part + "(?:#" + uri_part + ")?";
  const std::string pointer = "(?:/(?:[^/~]++|~[01])*+)*+";
  return {{"date", date},
          {"time", time},
          {"date-time", date + "[Tt]" + time},
          {"hostname", host},
          {"email", "(?:" + atom + R"((?:\.)" + atom + R"()*+|"(?:[^"\\]|\\.)*+")@(?:)" + host + R"(|\[[\w:.]+\]))"},
          {"uri", "[A-Za-z][A-Za-z0-9+.-]*+:" + reference},
          {"uri-reference", reference},
          {"uuid", R"(\p{XDigit}{8}(?:-\p{XDigit}{4}){3}-\p{XDigit}{12})"},
          {"json-pointer", pointer},
          {"relative-json-pointer", R"((?:0|[1-9]\d*+)(?:#|)" + pointer + ")"}};
}

}  // namespace

std::function<bool(std::string_view)> format_test(std::string_view name) {
  constexpr auto unchecked = std::to_array<std::string_view>(
      {"duration", "idn-email", "idn-hostname", "iri", "iri-reference", "regex", "uri-template"});
  if (std::ranges::find(unchecked, name) != unchecked.end()) {
    throw Error("{} is not supported; use a pattern in its place", quote(name));
  }
  if (name == "ipv4" || name == "ipv6") {
    return [family = name == "ipv4" ? AF_INET : AF_INET6](std::string_view text) {
      in6_addr address{};
      return text.find('\0') == std::string_view::npos && inet_pton(family, std::string(text).c_str(), &address) == 1;
    };
  }
  static const std::map<std::string_view, std::string> patterns = format_patterns();
  const auto found = patterns.find(name);
  if (found == patterns.end()) return nullptr;
  return [regex = Regex(found->second)](std::string_view text) { return regex.matches(text); };
}

}  // namespace sluice::json_schema_module
