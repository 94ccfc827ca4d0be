#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/compiled_argument.hpp>
#include <sluice/flows/regex/regex.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using Pattern = CompiledArgument<Regex>;

template <InvalidConstant faults>
Prepared prepare(const Call& call) {
  return std::make_shared<Pattern>(call, 0, "regular expression", faults);
}

template <bool (Regex::*holds)(std::string_view) const>
Value test(Value subject, const Arguments& arguments) {
  std::optional<Regex> room;
  const Regex* regex = arguments.prepared<Pattern>().get(arguments, room);
  return Value::of(regex != nullptr && (regex->*holds)(subject.text()));
}

template <bool every_match>
Value replace(Value subject, const Arguments& arguments) {
  std::optional<Regex> room;
  const Regex* regex = arguments.prepared<Pattern>().get(arguments, room);
  if (regex == nullptr) arguments.fail_on_null(0);
  Matcher matcher(*regex, subject.text());
  if (!matcher.find()) return subject;

  const std::string_view replacement = arguments.required(1).text();
  const Pooled<std::string> buffer;
  std::string& result = *buffer;
  std::size_t copied = 0;
  do {
    result += subject.text().substr(copied, matcher.begin() - copied);
    matcher.expand(replacement, result);
    check_text_size(result.size());
    copied = matcher.end();
  } while (every_match && matcher.find());
  return arguments.scratch().join(result, subject.text().substr(copied));
}

/// Compiled from `pattern:text, pattern:text`. Cheap to copy.
class PatternTable {
 public:
  explicit PatternTable(std::string_view source) {
    auto rows = std::make_shared<Rows>();
    while (!source.empty()) {
      const std::size_t comma = std::min(source.find(','), source.size());
      const std::string_view row = trim(source.substr(0, comma));
      source.remove_prefix(std::min(comma + 1, source.size()));
      if (row.empty()) continue;
      const std::size_t colon = row.find(':');
      if (colon == std::string_view::npos || colon + 1 == row.size()) {
        throw Error("each entry must be a regular expression, a colon and a text, with commas between the entries");
      }
      if (colon > 0) rows->emplace_back(Regex(row.substr(0, colon)), row.substr(colon + 1));
    }
    rows_ = std::move(rows);
  }

  /// That of the first pattern that matches all of the subject, or null.
  const std::string* text_for(std::string_view subject) const {
    const auto found = std::ranges::find_if(*rows_, [&](const auto& row) { return row.first.matches(subject); });
    return found != rows_->end() ? &found->second : nullptr;
  }

 private:
  using Rows = std::vector<std::pair<Regex, std::string>>;

  std::shared_ptr<const Rows> rows_;
};

Prepared prepare_table(const Call& call) {
  return std::make_shared<CompiledArgument<PatternTable>>(call, 0, "list of patterns and texts",
                                                          InvalidConstant::fails_validation);
}

Value replace_by_pattern(Value subject, const Arguments& arguments) {
  std::optional<PatternTable> room;
  const PatternTable* table = arguments.prepared<CompiledArgument<PatternTable>>().get(arguments, room);
  const std::string* replacement = table != nullptr ? table->text_for(subject.text()) : nullptr;
  return replacement != nullptr ? arguments.scratch().join(*replacement) : subject;
}

constexpr auto eagerly = prepare<InvalidConstant::fails_validation>;
constexpr auto lazily = prepare<InvalidConstant::fails_the_flowfile>;

constexpr auto functions = std::to_array<Function>({
    {"matches", text, {text}, boolean, test<&Regex::matches>, gives_false, 0, false, eagerly},
    {"find", text, {text}, boolean, test<&Regex::is_found_in>, gives_false, 0, false, eagerly},
    {"replaceByPattern", text, {text}, text, replace_by_pattern, gives_null, 0, false, prepare_table},
    {"replaceFirst", text, {text, text}, text, replace<false>, gives_null, 0, false, lazily},
    {"replaceAll", text, {text, text}, text, replace<true>, gives_null, 0, false, lazily},
});

}  // namespace

std::span<const Function> regex_functions() { return functions; }

}  // namespace sluice::expression
