#include <algorithm>

#include <sluice/flows/modules/standard/text/replacement.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// As in NiFi, one `$` before anything but a digit makes the whole replacement plain text.
bool has_plain_dollar(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char a, char b) { return a == '$' && !is_digit(b); }) != text.end();
}

}  // namespace

Replacement::Replacement(const Expression& source, std::size_t group_count) {
  const std::vector<Expression> pieces = source.pieces();
  std::vector<std::string> runs(1);  // the plain text around the expressions
  std::vector<Expression> expressions;
  for (const Expression& piece : pieces) {
    if (const auto plain = piece.constant()) {
      runs.back() += *plain;
    } else {
      expressions.push_back(piece);
      runs.emplace_back();
    }
  }
  const bool is_verbatim = std::ranges::any_of(runs, has_plain_dollar);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (is_verbatim) {
      parts_.back().text = runs[i];
    } else {
      add_plain(runs[i], group_count);
    }
    if (i == expressions.size()) break;
    parts_.back().expression = expressions[i];
    parts_.emplace_back();
  }
  for (std::size_t i = 0; i <= group_count && !expressions.empty(); ++i)
    group_names_.emplace_back(fmt::format("${}", i));
}

void Replacement::add_plain(std::string_view text, std::size_t group_count) {
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at++];
    std::optional<std::size_t> group;
    for (; c == '$' && at < text.size() && is_digit(text[at]); ++at) {
      const std::size_t longer = group.value_or(0) * 10 + static_cast<std::size_t>(text[at] - '0');
      if (longer > group_count) break;
      group = longer;
    }
    if (group) {
      parts_.back().group = group;
      parts_.emplace_back();
    } else {
      parts_.back().text += c == '\\' && at < text.size() ? text[at++] : c;
    }
  }
}

std::size_t Replacement::last_group() const {
  std::size_t last = group_names_.empty() ? 0 : group_names_.size() - 1;
  for (const Part& part : parts_) last = std::max(last, part.group.value_or(0));
  return last;
}

void Replacement::write(const Matcher& match, const FlowFile& flowfile, TextSink& out) const {
  for (const Part& part : parts_) {
    out.write(part.text);
    if (part.group) out.write(match.group(*part.group).value_or(""));
    if (part.expression) write_expression(*part.expression, match, flowfile, out);
  }
}

void Replacement::write_expression(const Expression& expression, const Matcher& match, const FlowFile& flowfile,
                                   TextSink& out) const {
  const Pooled<std::vector<Variable>> groups;
  for (std::size_t i = 0; i < group_names_.size(); ++i) {
    if (const auto group = match.group(i)) groups->push_back({group_names_[i], *group});
  }
  Scope scope(flowfile);
  scope.variables = *groups;
  const Pooled<std::string> buffer;
  out.write(expression.text(scope, *buffer));
}

void substitute_attributes(std::string_view text, const FlowFile& flowfile, TextSink& out) {
  for (std::size_t open = 0; (open = text.find("${")) != nowhere;) {
    if (open > 0 && text[open - 1] == '$') {
      out.write(text.substr(0, open));
      out.write("{");
      text.remove_prefix(open + 2);
      continue;
    }
    const std::size_t close = text.find('}', open);
    if (close == nowhere) break;
    const std::string_view inside = text.substr(open + 2, close - open - 2);
    const std::size_t divide = inside.find(":-");
    out.write(text.substr(0, open));
    if (const AttributeValue value = flowfile.get(inside.substr(0, divide))) {
      AttributeValue::Buffer buffer;
      out.write(value.text(buffer));
    } else {
      out.write(divide != nowhere ? inside.substr(divide + 2) : text.substr(open, close + 1 - open));
    }
    text.remove_prefix(close + 1);
  }
  out.write(text);
}

}  // namespace sluice::standard_module
