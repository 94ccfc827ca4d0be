#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

/// Whether it is an ASCII letter or digit, or one of `marks`.
bool is_among(UChar32 character, std::string_view marks) {
  const UChar32 lower = character | ('a' - 'A');
  if ((lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9')) return true;
  return character > 0 && character < 0x80 && marks.find(static_cast<char>(character)) != std::string_view::npos;
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) { return is_among(c, marks); });
}

void append_percents(std::string_view bytes, std::string& out) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char byte : bytes) {
    const auto value = static_cast<unsigned char>(byte);
    out += {'%', digits[value >> 4U], digits[value & 0xFU]};
  }
}

Value url_encode(Value subject, const Arguments& arguments) {
  const Pooled<std::string> buffer;
  std::string& result = *buffer;
  for (const char& c : subject.text()) {
    if (is_among(c, ".-*_ ")) {
      result += c == ' ' ? '+' : c;
    } else {
      append_percents({&c, 1}, result);
    }
  }
  return arguments.scratch().join(result);
}

Value url_decode(Value subject, const Arguments& arguments) {
  const Pooled<std::string> buffer;
  std::string& bytes = *buffer;
  for (std::string_view rest = subject.text(); !rest.empty(); rest.remove_prefix(rest.front() == '%' ? 3 : 1)) {
    auto byte = static_cast<unsigned char>(rest.front() == '+' ? ' ' : rest.front());
    if (byte == '%' && (rest.size() < 3 || std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr != &rest[1] + 2)) {
      arguments.fail("found a % without two hexadecimal digits");
    }
    bytes += static_cast<char>(byte);
  }
  std::string repaired;
  return arguments.scratch().join(repair_utf8(bytes, repaired));
}

/// A part of a URI, with all but `marks` and what no part reserves as escapes. As in Java, other scripts stay.
std::string quoted(std::string_view part, std::string_view marks) {
  std::string result;
  for (std::size_t position = 0; position < part.size();) {
    const std::size_t start = position;
    const UChar32 character = next_character(part, position);
    const std::string_view bytes = part.substr(start, position - start);
    if (is_among(character, "_-!.~'()*;:&=+$,") || is_among(character, marks) ||
        (character > 0x9F && u_isJavaSpaceChar(character) == 0)) {
      result += bytes;
    } else {
      append_percents(bytes, result);
    }
  }
  return result;
}

std::string authority(const Arguments& arguments) {
  const std::optional<std::int64_t> port = parse_integer(arguments.required(3).text());
  if (!port || *port < -1) arguments.fail("needs a number as the port, or -1 for none");
  const Value host = arguments[2];
  if (host.is_null()) return {};
  const std::string_view name = host.text();
  const bool has_brackets = name.starts_with('[') && name.ends_with(']');
  const std::string_view bare = has_brackets ? name.substr(1, name.size() - 2) : name;
  const bool is_ipv6 = std::ranges::count(bare, ':') >= 2;
  if (!name.empty() && !is_made_of(is_ipv6 ? bare : name, is_ipv6 ? ":." : ".-"))
    arguments.fail("got a host that is neither a name nor an address");

  std::string result = "//";
  if (const Value user = arguments[1]; !user.is_null()) result += quoted(user.text(), "") + '@';
  result += is_ipv6 ? fmt::format("[{}]", bare) : std::string(name);
  return *port == -1 ? result : fmt::format("{}:{}", result, *port);
}

Value uri(Value /*subject*/, const Arguments& arguments) {
  std::string result;
  if (const Value scheme = arguments[0]; !scheme.is_null()) {
    if (!is_made_of(scheme.text(), "+-.") || u_isalpha(scheme.text().front()) == 0)
      arguments.fail("got no valid scheme");
    result = fmt::format("{}:", scheme.text());
  }
  result += authority(arguments);
  const std::string_view path = arguments[4].text();
  if (!result.empty() && !path.empty() && path.front() != '/') arguments.fail("needs a path that begins with /");
  result += quoted(path, "/@");
  if (const Value query = arguments[5]; !query.is_null()) result += '?' + quoted(query.text(), "/@?[]");
  if (const Value fragment = arguments[6]; !fragment.is_null()) result += '#' + quoted(fragment.text(), "/@?[]");
  return arguments.scratch().join(result);
}

constexpr auto functions = std::to_array<Function>({
    {"urlEncode", text, {}, text, url_encode, gives_null},
    {"urlDecode", text, {}, text, url_decode, gives_null},
    {"getUri", none, {text, text, text, text, text, text, text}, text, uri},
});

}  // namespace

std::span<const Function> url_functions() { return functions; }

}  // namespace sluice::expression
