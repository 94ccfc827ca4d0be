#include <algorithm>
#include <tuple>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::vector<std::string_view> split_at(std::string_view text, std::string_view mark) {
  std::vector<std::string_view> parts;
  for (std::size_t at = find_unescaped(text, mark); at != nowhere; at = find_unescaped(text, mark)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace

std::size_t find_unescaped(std::string_view text, std::string_view marks, std::size_t from) {
  for (std::size_t at = from; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (marks.find(text[at]) != nowhere) return at;
  }
  return nowhere;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') ++at;
    plain += text.substr(at, 1);
  }
  return plain;
}

std::vector<std::string_view> alternatives(std::string_view key) { return split_at(key, "|"); }

std::optional<std::size_t> to_index(std::string_view key) {
  const std::optional<std::int64_t> index = parse_integer(key);
  if (!index || *index < 0) return std::nullopt;
  return *index;
}

void refuse(std::string_view source, std::string_view problem) { throw Error("at {}: {}", quote(source), problem); }

KeyPattern::KeyPattern(std::string_view source) : source_(source) {
  for (const std::string_view piece : split_at(source, "*")) pieces_.push_back(unescape(piece));
}

std::optional<std::string_view> KeyPattern::part(std::string_view key, std::size_t star) const {
  return star < pieces_.size() && !is_any() ? split(key, star) : std::nullopt;
}

std::optional<std::string_view> KeyPattern::split(std::string_view key, std::size_t wanted_star) const {
  if (!key.starts_with(pieces_.front())) return std::nullopt;
  key.remove_prefix(pieces_.front().size());
  if (!key.ends_with(pieces_.back())) return std::nullopt;
  key.remove_suffix(pieces_.back().size());

  std::string_view wanted;
  for (std::size_t star = 1; star < pieces_.size(); ++star) {
    if (key.empty()) return std::nullopt;
    const bool is_last = star + 1 == pieces_.size();
    const std::size_t end = is_last ? key.size() : find_bytes(key, pieces_[star], first_character(key).size());
    if (end == nowhere) return std::nullopt;
    if (star == wanted_star) wanted = key.substr(0, end);
    if (!is_last) key.remove_prefix(end + pieces_[star].size());
  }
  return wanted;
}

bool KeyPattern::precedes(const KeyPattern& other) const {
  if (is_literal() || other.is_literal()) return !other.is_literal();
  const auto rank = [](const KeyPattern& pattern) {
    const std::ptrdiff_t stars = pattern.is_any() ? 0 : std::min<std::ptrdiff_t>(std::ssize(pattern.pieces_) - 1, 3);
    return std::tuple(-stars, -std::ssize(pattern.source_), std::string_view(pattern.source_));
  };
  return rank(*this) < rank(other);
}

}  // namespace sluice::json_module::jolt
