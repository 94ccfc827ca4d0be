#include <algorithm>

#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/modules/standard/grok/default_patterns.hpp>
#include <sluice/flows/modules/standard/grok/grok.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using records::Value;

constexpr std::size_t max_nesting = 100;
constexpr ByteSize max_expanded_size = kibibytes(256);

void add_patterns(const Content& file, GrokPatterns& patterns) {
  static const Regex definition(R"(\s*(\w+)\s+(\S.*))", {.dot_matches_all = true});
  for_each_line(file, [&](std::string_view line) {
    if (trim(line).starts_with('#')) return;
    Matcher matcher(definition, line);
    if (!matcher.matches()) throw Error("it needs a name, a space and a regular expression, as in: TICKET T-\\d+");
    patterns[std::string(matcher.group(1).value_or(""))] = trim(matcher.group(2).value_or(""));
  });
}

/// Turns an expression into one regular expression, in which each capture is a group named `g` and its index.
class Expansion {
 public:
  struct Capture {
    std::string name;
    GrokConversion conversion;
    bool is_kept = true;
  };

  Expansion(std::string_view expression, const GrokPatterns& patterns, Grok::Captures wanted)
      : patterns_(patterns), wanted_(wanted) {
    expand(expression, false);
  }

  std::string regex;
  std::vector<Capture> captures;

 private:
  enum Token : std::uint8_t {
    back_reference = 1,
    group_name,
    pattern_name,
    capture_name,
    type_name,
    inline_definition
  };

  void expand(std::string_view text, bool is_within_named) {
    // The last alternative passes over any other escape, so that `\%{` and `\(?<` stay plain text.
    static const Regex tokens(R"(\\k<(\w+)>|\(\?<([A-Za-z_][\w.@-]*)>|)"
                              R"(%\{([A-Za-z_]\w*|\d+[A-Za-z_]\w*)(?::([^:;={}]+)(?:[:;]([^={}]+))?)?)"
                              R"((?:=((?:[^{}]|\{[^{}]*\})+))?\}|\\.)");
    std::size_t copied = 0;
    for (Matcher token(tokens, text); token.find();) {
      if (!token.group(back_reference) && !token.group(group_name) && !token.group(pattern_name)) continue;
      regex += text.substr(copied, token.begin() - copied);
      copied = token.end();
      if (const auto referred = token.group(back_reference)) {
        refer_to(*referred);
      } else if (const auto named = token.group(group_name)) {
        open_group({std::string(*named), GrokConversion(), keeps_named(is_within_named)});
      } else {
        expand_pattern(token, is_within_named);
      }
    }
    regex += text.substr(copied);
    if (regex.size() > max_expanded_size.bytes)
      throw Error("with its patterns written out, it is longer than {}", to_text(max_expanded_size));
  }

  void expand_pattern(const Matcher& token, bool is_within_named) {
    const std::string_view pattern = token.group(pattern_name).value_or("");
    if (std::ranges::count(open_patterns_, pattern) > 0) throw Error("the pattern {} contains itself", quote(pattern));
    if (open_patterns_.size() >= max_nesting) throw Error("patterns may nest at most {} deep", max_nesting);
    if (const auto definition = token.group(inline_definition)) inline_patterns_[pattern] = *definition;

    const std::optional<std::string_view> name = token.group(capture_name);
    const GrokConversion conversion(token.group(type_name).value_or(""));
    const bool is_kept = name ? keeps_named(is_within_named) && *name != "UNWANTED"
                              : wanted_ == Grok::Captures::all && !pattern.starts_with('_');
    if (is_kept) {
      open_group({std::string(name.value_or(pattern)), conversion});
    } else {
      regex += "(?:";
    }
    open_patterns_.push_back(pattern);
    expand(definition_of(pattern), is_within_named || name);
    open_patterns_.pop_back();
    regex += ')';
  }

  std::string_view definition_of(std::string_view pattern) const {
    if (const auto found = inline_patterns_.find(pattern); found != inline_patterns_.end()) return found->second;
    if (const auto found = patterns_.find(pattern); found != patterns_.end()) return found->second;
    const std::optional<std::string_view> meant = misspelling_of(pattern, keys_of(patterns_));
    throw Error("there is no pattern {}; {}", quote(pattern),
                meant ? fmt::format("did you mean {}?", quote(*meant)) : "define it in Grok Patterns");
  }

  bool keeps_named(bool is_within_named) const {
    return !is_within_named || wanted_ != Grok::Captures::outermost_named;
  }

  void open_group(Capture capture) {
    regex += fmt::format("(?<g{}>", captures.size());
    captures.push_back(std::move(capture));
  }

  void refer_to(std::string_view name) {
    const auto last = std::ranges::find(captures.rbegin(), captures.rend(), name, &Capture::name);
    if (last == captures.rend()) throw Error("there is no group named {}", quote(name));
    regex += fmt::format("\\k<g{}>", captures.rend() - last - 1);
  }

  const GrokPatterns& patterns_;
  Grok::Captures wanted_;
  std::map<std::string_view, std::string_view> inline_patterns_;  ///< from `%{NAME=definition}`
  std::vector<std::string_view> open_patterns_;
};

}  // namespace

GrokPatterns read_grok_patterns(const Content& file) {
  GrokPatterns patterns;
  add_patterns(MemoryContent().view(default_grok_patterns), patterns);
  add_patterns(file, patterns);
  return patterns;
}

Grok::Grok(std::string_view expression, const GrokPatterns& patterns, Captures captures) {
  const Expansion expansion(expression, patterns, captures);
  regex_ = Regex(expansion.regex);
  const std::vector<std::string>& groups = regex_.groups();
  for (std::size_t index = 0; index < expansion.captures.size(); ++index) {
    const Expansion::Capture& capture = expansion.captures[index];
    const auto group = std::ranges::find(groups, fmt::format("g{}", index));
    if (!capture.is_kept || group == groups.end()) continue;  // it may stand in a comment
    auto field = std::ranges::find(fields_, capture.name, &Field::name);
    if (field == fields_.end()) field = fields_.insert(field, {capture.name});
    field->groups.push_back({static_cast<std::size_t>(group - groups.begin()) + 1, capture.conversion});
  }
}

Value Grok::Field::value(const Matcher& match, bool keeps_nulls, records::Arena& arena, bool& is_unconverted) const {
  const auto value_of = [&](const Group& group) {
    const std::optional<std::string_view> text = match.group(group.number);
    if (!text) return Value();
    const std::optional<Value> converted = group.conversion.apply(*text, arena);
    is_unconverted = is_unconverted || !converted;
    return converted.value_or(Value::string(*text));
  };
  if (groups.size() == 1) return value_of(groups.front());
  const std::span<Value> values = arena.make<Value>(groups.size());
  std::size_t count = 0;
  for (const Group& group : groups) {
    values[count] = value_of(group);
    if (keeps_nulls || !values[count].is_null()) ++count;
  }
  return count > 1 ? Value::array(values.first(count)) : values.front();
}

std::string_view capture_text(const Value& value, records::Arena& arena) {
  if (!value.is_container()) return value.text();
  const Pooled<std::string> text;
  for (const Value& element : value.elements())
    text->append(text->empty() ? "[" : ", ").append(element.is_null() ? "null" : element.text());
  return arena.keep(*text += ']');
}

}  // namespace sluice::standard_module
