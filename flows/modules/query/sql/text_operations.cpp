#include <array>

#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using In = const Operands&;

constexpr std::size_t max_pattern_bytes = 50'000;

std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string_view take_character(std::string_view& text) {
  const std::string_view first = (text.front() & 0x80) == 0 ? text.substr(0, 1) : first_character(text);
  text.remove_prefix(first.size());
  return first;
}

void append_bounded(std::string& text, std::string_view more) {
  if (text.size() + more.size() > records::max_record_size.bytes) {
    throw Error("a text is longer than {}", to_text(records::max_record_size));
  }
  text += more;
}

template <auto change>
records::Value change_case(In in) {
  expression::Scratch scratch;
  return records::Value::string(in.arena.keep(change(in.text(0), scratch).text()));
}

records::Value substring(In in) {
  std::string_view rest = in.text(0);
  const auto pass = [&](std::int64_t count) {
    for (; count > 0 && !rest.empty(); --count) take_character(rest);
  };
  const std::int64_t first = std::max<std::int64_t>(in.whole(1), INT32_MIN);
  pass(first - 1);
  if (in.values.size() < 3) return records::Value::string(rest);
  const std::string_view tail = rest;
  if (in.whole(2) < 0) refuse(in[2], "a length");
  pass(in.whole(2) + std::min<std::int64_t>(first - 1, 0));
  return records::Value::string(tail.substr(0, tail.size() - rest.size()));
}

records::Value concat(In in) {
  Pooled<std::string> text;
  text->clear();
  for (std::size_t index = 0; index < in.values.size(); ++index) append_bounded(*text, in.text(index));
  return records::Value::string(in.arena.keep(*text));
}

records::Value replace(In in) {
  std::string_view rest = in.text(0);
  const std::string_view search = in.text(1);
  const std::string_view replacement = in.text(2);
  std::string text;
  for (std::size_t at = 0; !search.empty() && (at = rest.find(search)) != std::string_view::npos;) {
    append_bounded(text.append(rest.substr(0, at)), replacement);
    rest.remove_prefix(at + search.size());
  }
  return records::Value::string(in.arena.keep(text.append(rest)));
}

/// Of the first operand within the second.
records::Value position(In in) {
  const std::string_view text = in.text(1);
  const std::size_t at = text.find(in.text(0));
  return in.arena.integer(at == std::string_view::npos ? 0 : count_characters(text.substr(0, at)) + 1);
}

/// The second operand has the characters to remove.
template <bool at_start, bool at_end>
records::Value strip(In in) {
  const std::string_view text = in.text(0);
  const std::string_view removed = in.text(1);
  std::optional<std::size_t> start;
  std::size_t end = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t at = text.size() - rest.size();
    if (removed.find(take_character(rest)) != std::string_view::npos) continue;
    start = start.value_or(at);
    end = text.size() - rest.size();
  }
  if (!start) return records::Value::string("");
  return records::Value::string(text.substr(0, at_end ? end : text.size()).substr(at_start ? *start : 0));
}

/// After a mismatch only the last `%` need take one more character, so no stack is needed.
records::Value like(In in) {
  std::string_view text = in.text(0);
  std::string_view pattern = in.text(1);
  const std::string_view escape = in.values.size() > 2 ? in.text(2) : "";
  if (in.values.size() > 2 && count_characters(escape) != 1) refuse(in[2], "one character, as ESCAPE needs");
  if (pattern.size() > max_pattern_bytes) throw Error("a LIKE pattern is longer than {} bytes", max_pattern_bytes);
  std::optional<std::pair<std::string_view, std::string_view>> retry;
  while (!pattern.empty() || !text.empty()) {
    if (!pattern.empty()) {
      std::string_view wanted = take_character(pattern);
      const bool is_escaped = wanted == escape;
      if (is_escaped) wanted = pattern.empty() ? "" : take_character(pattern);
      if (!is_escaped && wanted == "%") {
        if (pattern.empty()) break;
        retry = {text, pattern};
        continue;
      }
      if (!text.empty() && (take_character(text) == wanted || (!is_escaped && wanted == "_"))) continue;
    }
    if (!retry || retry->first.empty()) return records::Value::boolean(false);
    take_character(retry->first);
    std::tie(text, pattern) = *retry;
  }
  return records::Value::boolean(true);
}

/// The elements of an array, with the second operand between them.
records::Value join(In in) {
  const std::string_view separator = in.text(1);
  std::string text;
  for (const records::Value& element : in[0].elements()) {
    if (&element != in[0].elements().data()) append_bounded(text, separator);
    append_bounded(text, as_text(element, in.arena).text());
  }
  return records::Value::string(in.arena.keep(text));
}

constexpr auto all = std::to_array<Operation>({
    {"upper", change_case<expression::upper_case>},
    {"lower", change_case<expression::lower_case>},
    {"length", [](In in) { return in.arena.integer(count_characters(in.text(0))); }},
    {"substring", substring},
    {"concat", concat},
    {"replace", replace},
    {"position", position},
    {"trim", strip<true, true>},
    {"ltrim", strip<true, false>},
    {"rtrim", strip<false, true>},
    {"like", like},
    {"join", join},
});

}  // namespace

std::span<const Operation> text_operations() { return all; }

}  // namespace sluice::query_module::sql
