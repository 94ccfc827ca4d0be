#include <algorithm>
#include <charconv>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/chrono.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/message.hpp>

namespace sluice::http {
namespace {

/// Takes a quoted string off the front. Only a quote is escaped, since browsers send the `\` of a path as it is.
std::string take_quoted(std::string_view& rest) {
  std::string value;
  for (rest.remove_prefix(1); !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
    if (rest.starts_with("\\\"")) rest.remove_prefix(1);
    value += rest.front();
  }
  return value;
}

}  // namespace

const std::string* find_header(const Headers& headers, std::string_view name) {
  const auto found =
      std::ranges::find_if(headers, [&](const Header& it) { return equals_ignoring_case(it.name, name); });
  return found == headers.end() ? nullptr : &found->value;
}

std::string_view header_text(const Headers& headers, std::string_view name) {
  const std::string* value = find_header(headers, name);
  return value == nullptr ? std::string_view() : *value;
}

void remove_header(Headers& headers, std::string_view name) {
  std::erase_if(headers, [&](const Header& header) { return equals_ignoring_case(header.name, name); });
}

Headers join_repeated_headers(const Headers& headers) {
  Headers all;
  std::map<std::string, std::size_t> places;
  for (const Header& header : headers) {
    const auto [place, is_new] = places.try_emplace(boost::to_lower_copy(header.name), all.size());
    if (is_new) {
      all.push_back(header);
    } else {
      all[place->second].value.append(place->first == "cookie" ? "; " : ", ").append(header.value);
    }
  }
  return all;
}

bool is_token(std::string_view text) {
  constexpr std::string_view separators = R"x("(),/:;<=>?@[\]{})x";
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return c > ' ' && c < 0x7f && separators.find(static_cast<char>(c)) == std::string_view::npos;
  });
}

void check_header(const Header& header) {
  if (!is_token(header.name)) throw Error("{} cannot be the name of a header", quote(header.name));
  if (std::ranges::any_of(header.value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; })) {
    throw Error("the value for the header {} has a line break or another control character", quote(header.name));
  }
}

bool is_framing(std::string_view name) {
  return equals_ignoring_case(name, "Content-Length") || equals_ignoring_case(name, "Transfer-Encoding");
}

bool has_media_type(std::string_view value, std::string_view type) {
  return equals_ignoring_case(trim(value.substr(0, value.find(';'))), type);
}

std::optional<std::string> header_parameter(std::string_view value, std::string_view name) {
  for (std::size_t start = value.find(';'); start != std::string_view::npos; start = value.find(';')) {
    value.remove_prefix(start + 1);
    const std::size_t end = value.find_first_of("=;");
    if (end == std::string_view::npos || value[end] == ';') continue;
    const bool is_wanted = equals_ignoring_case(trim(value.substr(0, end)), name);
    value = trim(value.substr(end + 1));
    std::string text =
        value.starts_with('"') ? take_quoted(value) : std::string(trim(value.substr(0, value.find(';'))));
    if (is_wanted) return text;
  }
  return std::nullopt;
}

std::string as_valid_utf8(std::string_view bytes) {
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? std::string(bytes) : decode_text(bytes, "UTF-8");
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() >= 3 && text.front() == '%' &&
                           std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    bytes += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

std::string date_text(TimePoint time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(seconds));
}

}  // namespace sluice::http
