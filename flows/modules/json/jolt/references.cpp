#include <cmath>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>
#include <sluice/flows/modules/json/jolt/references.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";

std::size_t number_in(std::string_view text, std::string_view source) {
  const std::optional<std::size_t> number = to_index(trim(text));
  if (!number) refuse(source, "a number is missing");
  return *number;
}

/// The first of `marks` that is not within parentheses, or the end.
std::size_t find_outside(std::string_view text, std::string_view marks) {
  const std::string all = std::string(marks) + "()";
  std::size_t open = 0;
  for (std::size_t at = find_unescaped(text, all); at != nowhere; at = find_unescaped(text, all, at + 1)) {
    if (text[at] == '(') {
      if (open > 0 || (at > 0 && (text[at - 1] == '@' || text[at - 1] == '&'))) ++open;
    } else if (text[at] == ')') {
      if (open > 0) --open;
    } else if (open == 0) {
      return at;
    }
  }
  return text.size();
}

PathStep member_step(std::string_view source, std::size_t depth) {
  if (source.starts_with('@')) return {.lookup = Lookup(source, depth + 1)};
  if (has_unescaped(source, "@*]") || source.starts_with('$') || source.starts_with('#')) {
    refuse(source, "a path cannot have this: put \\\\ before a character that is part of a name");
  }
  return {.key = KeyTemplate(source)};
}

PathStep element_step(std::string_view source, std::size_t depth) {
  if (source.empty()) return {.into = PathStep::Into::end_of_array};
  if (source.starts_with('#')) {
    return {.into = PathStep::Into::array, .counted_level = number_in(source.substr(1), source)};
  }
  if (!source.starts_with('@') && !source.starts_with('&')) number_in(source, source);
  PathStep step = member_step(source, depth);
  step.into = PathStep::Into::array;
  return step;
}

}  // namespace

const MatchStack& MatchStack::up(std::size_t levels) const {
  const MatchStack* level = this;
  for (std::size_t left = levels; left > 0; --left) {
    level = level->outer;
    if (level == nullptr)
      throw BadReference("the spec refers {} levels up, which is past the top of the document", levels);
  }
  return *level;
}

KeyReference KeyReference::take(std::string_view& text) {
  const std::string_view source = text;
  if (!text.starts_with('(')) {
    const std::string_view number = text.substr(0, text.find_first_not_of(digits));
    text.remove_prefix(number.size());
    return {number.empty() ? 0 : number_in(number, source)};
  }
  const std::size_t end = text.find(')');
  if (end == nowhere) refuse(source, ") is missing");
  const std::string_view inner = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  const std::size_t comma = inner.find(',');
  return {number_in(inner.substr(0, comma), source), comma == nowhere ? 0 : number_in(inner.substr(comma + 1), source)};
}

std::string_view KeyReference::in(const MatchStack& stack) const {
  const Match& match = stack.up(levels).match;
  if (part == 0) return match.key;
  const auto found = match.pattern != nullptr ? match.pattern->part(match.key, part) : std::nullopt;
  if (!found) throw BadReference("the spec refers to part {} of a key that has no such part", part);
  return *found;
}

KeyTemplate::KeyTemplate(std::string_view source) {
  for (std::size_t at = find_unescaped(source, "&"); at != nowhere; at = find_unescaped(source, "&")) {
    texts_.push_back(unescape(source.substr(0, at)));
    source.remove_prefix(at + 1);
    references_.push_back(KeyReference::take(source));
  }
  texts_.push_back(unescape(source));
}

std::string_view KeyTemplate::compose(const MatchStack& stack, std::string& buffer) const {
  const auto checked = [](std::string_view key) {
    if (key.size() > json::max_tree_size.bytes / max_spec_depth) throw Error("the spec makes a key that is too long");
    return key;
  };
  if (references_.size() == 1 && texts_[0].empty() && texts_[1].empty()) return checked(references_[0].in(stack));
  buffer = texts_.front();
  for (std::size_t index = 0; index < references_.size(); ++index) {
    checked(buffer.append(references_[index].in(stack)).append(texts_[index + 1]));
  }
  return buffer;
}

DottedPath parse_dotted_path(std::string_view source, std::size_t depth) {
  DottedPath path;
  for (std::string_view rest = source; !rest.empty();) {
    if (depth + path.size() >= max_spec_depth) refuse(source, fmt::format("it has more than {} steps", max_spec_depth));
    if (rest.starts_with('.')) {
      rest.remove_prefix(1);
    } else if (rest.starts_with('[')) {
      const std::size_t end = find_outside(rest, "]");
      if (end == rest.size()) refuse(source, "] is missing");
      path.push_back(element_step(rest.substr(1, end - 1), depth));
      rest.remove_prefix(end + 1);
    } else {
      const std::size_t end = find_outside(rest, ".[");
      path.push_back(member_step(rest.substr(0, end), depth));
      rest.remove_prefix(end);
    }
  }
  return path;
}

Lookup::Lookup(std::string_view source, std::size_t depth) {
  std::string_view inner = source.substr(1);
  if (inner.starts_with('(')) {
    if (!inner.ends_with(')')) refuse(source, "it must end with )");
    inner = inner.substr(1, inner.size() - 2);
  }
  if (inner.find_first_of(digits) == 0) {
    const std::size_t comma = inner.find(',');
    levels_ = number_in(inner.substr(0, comma), source);
    inner = comma == nowhere ? "" : inner.substr(comma + 1);
  }
  path_ = parse_dotted_path(inner, depth);
}

const json::Value* Lookup::in(const MatchStack& stack) const {
  const json::Value* value = &stack.up(levels_).value;
  std::string buffer;
  for (const PathStep& step : path_) {
    const std::optional<std::string_view> key = step.key_in(stack, buffer);
    if (!key || value->kind() != (step.into == PathStep::Into::object ? json::Kind::object : json::Kind::array))
      return nullptr;
    value = find_keyed(*value, *key);
    if (value == nullptr) break;
  }
  return value;
}

std::optional<std::string_view> PathStep::key_in(const MatchStack& stack, std::string& buffer) const {
  if (counted_level) return buffer = std::to_string(stack.up(*counted_level).match.matched_children);
  std::string_view text;
  if (lookup) {
    const json::Value* value = lookup->in(stack);
    if (value == nullptr || value->is_null() || value->is_container()) return std::nullopt;
    text = value->text();
    // As in Jolt, a key has the whole part of a number.
    if (value->to_decimal() && text.find_first_of(".eE") != nowhere) {
      text = buffer = fmt::format("{:.0f}", std::trunc(*value->to_decimal()) + 0.0);
    }
  } else {
    text = key.in(stack, buffer);
  }
  if (into == Into::array && !to_index(text)) return std::nullopt;
  return text;
}

}  // namespace sluice::json_module::jolt
