#include <algorithm>
#include <cstdlib>

#include <sluice/flows/time/offset.hpp>

namespace sluice::time {
namespace {

std::optional<std::int32_t> take_digits(std::string_view& text, std::string_view before, std::size_t count) {
  if (!text.starts_with(before) || text.size() < before.size() + count) return std::nullopt;
  std::int32_t number = 0;
  for (const char c : text.substr(before.size(), count)) {
    if (c < '0' || c > '9') return std::nullopt;
    number = number * 10 + (c - '0');
  }
  text.remove_prefix(before.size() + count);
  return number;
}

}  // namespace

void append_offset(std::int32_t seconds, OffsetLayout layout, std::string& out) {
  using enum OffsetLayout;
  const std::int32_t size = std::abs(seconds);
  const std::string_view separator = layout == colon || layout >= colon_seconds ? ":" : "";
  const bool has_seconds = layout >= plain_seconds && size % 60 != 0;
  const bool has_minutes = has_seconds || size / 60 % 60 != 0 || (layout != hours && layout != unpadded_hours);
  const auto append_two_digits = [&](std::int32_t number, bool is_padded = true) {
    if (is_padded || number >= 10) out += static_cast<char>('0' + number / 10);
    out += static_cast<char>('0' + number % 10);
  };
  out += seconds < 0 ? '-' : '+';
  append_two_digits(size / 3600, layout != unpadded_hours);
  if (!has_minutes) return;
  out += separator;
  append_two_digits(size / 60 % 60);
  if (!has_seconds) return;
  out += separator;
  append_two_digits(size % 60);
}

std::optional<std::int32_t> take_offset(std::string_view& text) {
  constexpr std::int32_t max_seconds = 18 * 3600;
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  std::string_view rest = text.substr(1);
  std::optional<std::int32_t> hours = take_digits(rest, "", 2);
  if (!hours) hours = take_digits(rest, "", 1);
  if (!hours) return std::nullopt;
  const std::string_view separator = rest.starts_with(':') ? ":" : "";
  const std::int32_t minutes = take_digits(rest, separator, 2).value_or(0);
  const std::int32_t seconds = take_digits(rest, separator, 2).value_or(0);
  const std::int32_t size = *hours * 3600 + minutes * 60 + seconds;
  if (std::max(minutes, seconds) > 59 || size > max_seconds) return std::nullopt;
  const bool is_behind = text.starts_with('-');
  text = rest;
  return is_behind ? -size : size;
}

}  // namespace sluice::time
