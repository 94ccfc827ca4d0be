#include <algorithm>

#include <sluice/flows/modules/standard/grok/conversion.hpp>
#include <sluice/flows/modules/standard/text/finite_number.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using records::Value;

/// Quotes go if they enclose all of the text, and there is no other such quote within.
std::string_view unquoted(std::string_view text) {
  const bool starts_with_quote = text.size() >= 2 && (text.front() == '"' || text.front() == '\'');
  return starts_with_quote && text.find(text.front(), 1) == text.size() - 1 ? text.substr(1, text.size() - 2) : text;
}

template <class Real>
std::optional<Value> real_value(std::string_view text, records::Arena& arena) {
  const std::optional<Real> number = parse_finite_number<Real>(text);
  return number ? std::optional(arena.real(*number)) : std::nullopt;
}

/// As Java prints an Instant: in UTC, with 0, 3, 6 or 9 digits of a fraction.
std::string instant_text(time::Instant instant) {
  static const time::DatePattern pattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");
  std::string text = pattern.format(instant, {});
  while (text.ends_with("000")) text.resize(text.size() - 3);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

}  // namespace

GrokConversion::GrokConversion(std::string_view type) {
  const std::size_t name_size = std::min(type.find_first_of(":;"), type.size());
  const auto is = [&](std::string_view name) { return equals_ignoring_case(type.substr(0, name_size), name); };
  if (is("byte")) max_integer_ = INT8_MAX;
  if (is("short")) max_integer_ = INT16_MAX;
  if (is("int")) max_integer_ = INT32_MAX;
  if (is("long")) max_integer_ = INT64_MAX;

  if (max_integer_ != 0) {
    kind_ = Kind::integer;
  } else if (is("float") || is("double")) {
    kind_ = is("float") ? Kind::float32 : Kind::float64;
  } else if (is("boolean")) {
    kind_ = Kind::boolean;
  } else if (is("date") || is("datetime")) {
    kind_ = Kind::timestamp;
    date_pattern_.emplace(name_size < type.size() ? type.substr(name_size + 1) : "uuuu-MM-dd'T'HH:mm:ss[.SSS][XXX]");
  } else if (!is("") && !is("string") && !is("text")) {
    throw Error("there is no type {}; {}", quote(type),
                suggest(type, {"string", "byte", "short", "int", "long", "float", "double", "boolean", "date"}));
  }
}

std::optional<Value> GrokConversion::apply(std::string_view text, records::Arena& arena) const {
  switch (kind_) {
    case Kind::text:
      break;
    case Kind::integer: {
      const std::optional<std::int64_t> number = parse_integer(text);
      if (!number || *number > max_integer_ || *number < -max_integer_ - 1) return std::nullopt;
      return arena.integer(*number);
    }
    case Kind::float32:
      return real_value<float>(text, arena);
    case Kind::float64:
      return real_value<double>(text, arena);
    case Kind::boolean:
      return Value::boolean(equals_ignoring_case(text, "true"));
    case Kind::timestamp: {
      const std::optional<time::Instant> instant = date_pattern_->parse(text, time::TimeZone::local());
      return instant ? std::optional(Value::string(arena.keep(instant_text(*instant)))) : std::nullopt;
    }
  }
  return Value::string(unquoted(text));
}

}  // namespace sluice::standard_module
