#include <array>
#include <utility>

#include <sluice/flows/modules/json/jolt/formula.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

using Result = std::optional<json::Value>;

constexpr std::int64_t max_padded_width = 500;

/// As Java prints a value: `[1, 2]`, `{a=b}`.
void print(const json::Value& value, std::string& text) {
  if (!value.is_container()) {
    text += value.text();
    return;
  }
  const json::Object* members = value.object();
  text += members != nullptr ? '{' : '[';
  for (std::size_t index = 0; index < value.size(); ++index) {
    if (index > 0) text += ", ";
    if (members != nullptr) text.append(members->begin()[index].name).append("=");
    print(members != nullptr ? members->begin()[index].value : (*value.array())[index], text);
  }
  text += members != nullptr ? '}' : ']';
}

Result to_string(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) -> Result {
    std::string text;
    print(value, text);
    return json::Value::string(std::move(text));
  });
}

template <expression::Value (*change)(std::string_view, expression::Scratch&)>
Result change_text(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) -> Result {
    if (!value.is_string()) return std::nullopt;
    expression::Scratch scratch;
    return json::Value::string(std::string(change(value.text(), scratch).text()));
  });
}

expression::Value trimmed(std::string_view text, expression::Scratch& /*scratch*/) {
  return expression::Value::of(trim(text));
}

Result to_boolean(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) -> Result {
    const bool is_true = equals_ignoring_case(value.text(), "true");
    return is_true || equals_ignoring_case(value.text(), "false") ? Result(json::Value::boolean(is_true))
                                                                  : std::nullopt;
  });
}

json::Value joined(const std::vector<const json::Value*>& values, std::string_view separator) {
  json::TreeBudget().spend(values.size() * separator.size());
  std::string text;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t before = text.size();
    if (!values[index]->is_null()) print(*values[index], text);
    if (text.size() > before && index + 1 < values.size()) text += separator;
  }
  return json::Value::string(std::move(text));
}

Result concat(Arguments arguments) {
  return is_list(arguments) ? Result(joined(flatten_arguments(arguments), "")) : std::nullopt;
}

Result join(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  if (all.size() < 2 || !all[0]->is_string()) return std::nullopt;
  const Arguments rest = Arguments(all).subspan(1);
  if (rest.size() == 1 && rest[0]->array() == nullptr) return std::nullopt;
  return joined(flatten_arguments(rest), all[0]->text());
}

/// As Java's String.split(): empty parts at the end are dropped.
json::Value split_text(const Regex& separator, std::string_view text) {
  json::Array parts;
  json::TreeBudget budget;
  std::size_t start = 0;
  for (Matcher matcher(separator, text); matcher.find();) {
    if (matcher.end() == 0) continue;
    budget.spend(sizeof(json::Value));
    parts.push_back(json::Value::string(std::string(text.substr(start, matcher.begin() - start))));
    start = matcher.end();
  }
  parts.push_back(json::Value::string(std::string(text.substr(start))));
  while (!text.empty() && !parts.empty() && parts.back().text().empty()) parts.pop_back();
  return json::Value(std::move(parts));
}

Result split(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  if (all.size() < 2 || !all[0]->is_string()) return std::nullopt;
  // Compiling takes far longer than most splits do.
  static const RegexCache patterns;
  const Regex separator = patterns.get(all[0]->text());
  return convert_each(Arguments(all).subspan(1), [&](const json::Value& value) {
    return value.is_string() ? Result(split_text(separator, value.text())) : std::nullopt;
  });
}

Result substring(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  if (all.size() != 3 || !all[0]->is_string()) return std::nullopt;
  const std::int64_t begin = all[1]->to_integer().value_or(-1);
  const std::int64_t end = all[2]->to_integer().value_or(-1);
  if (begin < 0 || end <= begin || std::cmp_greater(end, utf16_length(all[0]->text()))) return std::nullopt;
  expression::Scratch scratch;
  return json::Value::string(std::string(expression::utf16_slice(all[0]->text(), begin, end, scratch).text()));
}

template <bool is_left>
Result pad(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  if (all.size() < 3 || !all[0]->is_string() || !all[2]->is_string()) return std::nullopt;
  const std::int64_t width = all[1]->to_integer().value_or(0);
  if (width <= 0 || width > max_padded_width || utf16_length(all[2]->text()) != 1) return std::nullopt;
  std::string padding;
  for (std::size_t size = utf16_length(all[0]->text()); std::cmp_less(size, width); ++size) {
    padding += all[2]->text();
  }
  return json::Value::string(is_left ? padding.append(all[0]->text()) : padding.insert(0, all[0]->text()));
}

constexpr auto functions = std::to_array<Function>({
    {"toString", to_string},
    {"toBoolean", to_boolean},
    {"toLower", change_text<expression::lower_case>},
    {"toUpper", change_text<expression::upper_case>},
    {"trim", change_text<trimmed>},
    {"concat", concat},
    {"join", join},
    {"split", split},
    {"substring", substring},
    {"leftPad", pad<true>},
    {"rightPad", pad<false>},
});

}  // namespace

std::span<const Function> text_functions() { return functions; }

}  // namespace sluice::json_module::jolt
