#include <algorithm>
#include <cctype>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/net/http/name_value_pairs.hpp>
#include <sluice/tools/api/call.hpp>

namespace sluice::api {

Query Query::parse(std::string_view text) {
  Query query;
  http::for_each_pair(text, '&', [&](std::string_view name, std::string_view value) {
    query.pairs.emplace_back(http::form_bytes(name), http::form_bytes(value));
  });
  return query;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

std::string Query::text() const {
  std::string text;
  for (const auto& [name, value] : pairs)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, percent_encoded(value));
  return text;
}

std::optional<std::string> Query::find(std::string_view name) const {
  const auto found = std::ranges::find(pairs, name, &Pairs::value_type::first);
  return found == pairs.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint64_t> Query::number(std::string_view name) const {
  const std::optional<std::string> text = find(name);
  if (!text) return std::nullopt;
  const std::int64_t value = parse_integer(*text).value_or(-1);
  if (value < 0) throw Error("the parameter '{}' takes a whole number, and not {}", name, quote(*text));
  return value;
}

http::Response json_response(const Json& json, int status) {
  return {status, {{"Content-Type", "application/json"}}, to_text(json) + "\n"};
}

Json seconds_json(Duration duration) {
  return Json(Json::Kind::number, fmt::format("{:.6f}", std::chrono::duration<double>(duration).count()));
}

}  // namespace sluice::api
