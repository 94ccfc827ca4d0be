#include <algorithm>
#include <compare>
#include <unordered_set>
#include <vector>

#include <sluice/flows/modules/json_schema/string_formats.hpp>
#include <sluice/flows/modules/json_schema/value_rules.hpp>
#include <sluice/flows/sdk/decimals.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

using json::Value;
using records::DecimalNumber;

DecimalNumber number_of(const Value& value) {
  std::optional<DecimalNumber> number = value.is_number() ? DecimalNumber::parse(value.text()) : std::nullopt;
  if (!number) throw Error("{} is no number that can be compared", quote(value.text()));
  return std::move(*number);
}

std::strong_ordering compare(const DecimalNumber& a, const DecimalNumber& b) {
  const auto sign = [](const DecimalNumber& it) { return it.digits.empty() ? 0 : 1 - 2 * int{it.is_negative}; };
  if (sign(a) != sign(b) || sign(a) == 0) return sign(a) <=> sign(b);
  const std::strong_ordering magnitude = a.point != b.point ? a.point <=> b.point : a.digits <=> b.digits;
  return a.is_negative ? 0 <=> magnitude : magnitude;
}

/// Appends a text that is the same for equal values, and only for those.
void append_key(const Value& value, std::string& key) {
  key += static_cast<char>('a' + static_cast<int>(value.kind()));
  const auto append_text = [&](std::string_view text) {
    key.append(DecimalText(text.size()).view()).append(":") += text;
  };
  if (const json::Object* const object = value.object()) {
    std::vector<const json::Member*> members;
    members.reserve(object->size());
    for (const json::Member& member : *object) members.push_back(&member);
    std::ranges::sort(members, {}, &json::Member::name);
    for (const json::Member* const member : members) {
      append_text(member->name);
      append_key(member->value, key);
    }
  } else if (value.is_container()) {
    value.each([&](const Value& element) { append_key(element, key); });
  } else if (!value.is_number()) {
    append_text(value.text());
  } else if (const DecimalNumber number = number_of(value); !number.digits.empty()) {
    key.append(number.is_negative ? "-" : "").append(number.digits).append("e") += DecimalText(number.point).view();
  }
  key += ';';
}

std::string key_of(const Value& value) {
  std::string key;
  append_key(value, key);
  return key;
}

ValueRule enum_rule(const json::Array& values, std::string complaint) {
  std::unordered_set<std::string> keys;
  for (const Value& value : values) keys.insert(key_of(value));
  return {[keys = std::move(keys)](const Value& value) { return keys.contains(key_of(value)); }, std::move(complaint)};
}

bool has_unique_items(const Value& value) {
  std::unordered_set<std::string> keys;
  return value.array() == nullptr ||
         std::ranges::all_of(*value.array(), [&](const Value& item) { return keys.insert(key_of(item)).second; });
}

ValueRule bound_rule(const Value& limit, bool is_minimum, bool is_exclusive) {
  const auto accepts = [=, bound = number_of(limit)](const Value& value) {
    if (!value.is_number()) return true;
    const std::strong_ordering order = compare(number_of(value), bound);
    return std::is_eq(order) ? !is_exclusive : std::is_gt(order) == is_minimum;
  };
  const std::string_view exclusive = is_minimum ? "more than" : "less than";
  const std::string_view inclusive = is_minimum ? "at least" : "at most";
  return {accepts, fmt::format("must be {} {}", is_exclusive ? exclusive : inclusive, limit.text())};
}

/// Divides the digits as integers, so that 0.3 is a multiple of 0.1.
ValueRule multiple_rule(const Value& factor) {
  constexpr std::size_t max_digits = 18;
  // Such a divisor has fewer factors of 2 and 5 than this, so further zeros change nothing.
  constexpr std::int64_t max_zeros = 64;
  const DecimalNumber step = number_of(factor);
  if (step.is_negative || step.digits.empty() || step.digits.size() > max_digits) {
    throw Error("it must be more than 0, and have at most {} digits", max_digits);
  }
  const auto exponent = [](const DecimalNumber& it) { return it.point - std::ssize(it.digits); };
  const auto accepts = [=, divisor = std::stoull(step.digits), least = exponent(step)](const Value& value) {
    const DecimalNumber number = value.is_number() ? number_of(value) : DecimalNumber();
    if (number.digits.empty()) return true;
    if (exponent(number) < least) return false;
    std::uint64_t rest = 0;
    for (const char digit : number.digits) rest = (rest * 10 + static_cast<unsigned>(digit - '0')) % divisor;
    for (std::int64_t zeros = std::min(exponent(number) - least, max_zeros); zeros > 0; --zeros)
      rest = rest * 10 % divisor;
    return rest == 0;
  };
  return {accepts, fmt::format("must be a multiple of {}", factor.text())};
}

template <class Test>
ValueRule string_rule(Test test, std::string complaint) {
  return {[test = std::move(test)](const Value& value) { return !value.is_string() || test(value.text()); },
          std::move(complaint)};
}

ValueRule length_rule(std::uint64_t limit, bool is_minimum) {
  const auto test = [=](std::string_view text) {
    const auto length = std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
    return is_minimum ? std::cmp_greater_equal(length, limit) : std::cmp_less_equal(length, limit);
  };
  return string_rule(test, fmt::format("must have at {} {} characters", is_minimum ? "least" : "most", limit));
}

std::string_view text_of(const Value& value) {
  if (!value.is_string()) throw Error("it must be a string");
  return value.text();
}

}  // namespace

bool is_integer(const Value& value) {
  return value.is_number() &&
         (value.text().find_first_of(".eE") == std::string_view::npos || number_of(value).fraction_digits() == 0);
}

std::uint64_t count_of(const Value& value) {
  const long double count = is_integer(value) ? json::parse_number(value.text()).value_or(-1) : -1;
  if (count < 0) throw Error("it must be an integer of at least 0");
  return static_cast<std::uint64_t>(std::min<long double>(count, INT64_MAX));
}

std::optional<ValueRule> value_rule(const json::Member& keyword, const Value& schema, Draft draft) {
  const auto& [name, value] = keyword;
  if (name == "const") return enum_rule({value}, "must equal the value of const");
  if (name == "enum") {
    if (value.array() == nullptr) throw Error("it must be an array");
    return enum_rule(*value.array(), "must be one of the values of enum");
  }
  if (name == "minimum" || name == "maximum") {
    const Value* const exclusive = schema.find(name == "minimum" ? "exclusiveMinimum" : "exclusiveMaximum");
    return bound_rule(value, name == "minimum", exclusive != nullptr && exclusive->is_true());
  }
  // In draft 4 these are booleans, which change the two above.
  if ((name == "exclusiveMinimum" || name == "exclusiveMaximum") && value.kind() != json::Kind::boolean) {
    return bound_rule(value, name == "exclusiveMinimum", true);
  }
  if (name == "multipleOf") return multiple_rule(value);
  if (name == "minLength" || name == "maxLength") return length_rule(count_of(value), name == "minLength");
  if (name == "uniqueItems") {
    if (value.kind() != json::Kind::boolean) throw Error("it must be true or false");
    if (value.is_true()) return ValueRule{has_unique_items, "must not have two equal items"};
  }
  if (name == "pattern") {
    return string_rule([regex = Regex(text_of(value))](std::string_view text) { return regex.is_found_in(text); },
                       fmt::format("must match the pattern {}", quote(value.text())));
  }
  // The later drafts define `format` as a note that validation does not check.
  if (name == "format" && draft <= Draft::v7) {
    if (auto test = format_test(text_of(value))) {
      return string_rule(std::move(test), fmt::format("must have the format {}", value.text()));
    }
  }
  return std::nullopt;
}

}  // namespace sluice::json_schema_module
