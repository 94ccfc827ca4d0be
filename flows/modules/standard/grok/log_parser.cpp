#include <algorithm>
#include <ranges>

#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/modules/standard/grok/log_parser.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using records::Member;
using records::Value;

constexpr ByteSize max_entry_size = mebibytes(16);
constexpr std::array<std::string_view, 2> added_fields{"stackTrace", "_raw"};

/// Such as `java.io.IOException: full`.
bool starts_stack_trace(std::string_view line) {
  const std::size_t space = line.find(' ');
  const std::string_view word = line.substr(0, space);
  return space != std::string_view::npos && (word.ends_with("Exception:") || word.ends_with("Error:"));
}

bool continues_stack_trace(std::string_view line) {
  static const Regex start(
      R"(\A(?:\s+(?:at |\[CIRCULAR REFERENCE:|\.\.\. \d+ (?:more|common frame))|\s*(?:Caused by|Suppressed): ))");
  return start.is_found_in(line);
}

/// Blank lines at the end of the content are no part of the last message. `lines` has a line break before each.
void remove_last_blank_lines(std::string& lines) {
  const std::size_t last = lines.find_last_not_of(" \t\n");
  lines.resize(last == std::string::npos ? 0 : std::min(lines.find('\n', last), lines.size()));
}

}  // namespace

LogFormat::LogFormat(std::string_view text, const GrokPatterns& patterns, Grok::Captures captures) {
  std::vector<records::Field> fields;
  const auto position_of = [&](std::string_view name) {
    const auto found =
        static_cast<std::size_t>(std::ranges::find(fields, name, &records::Field::name) - fields.begin());
    if (found == fields.size()) fields.push_back({std::string(name), {.kind = records::TypeKind::string}});
    return found;
  };
  for_each_line(MemoryContent().view(text), [&](std::string_view line) {
    const Grok outermost(line, patterns, Grok::Captures::outermost_named);
    for (const Grok::Field& field : outermost.fields()) {
      const std::size_t position = position_of(field.name);
      if (std::ranges::count(message_positions, position) == 0) message_positions.push_back(position);
    }
    expressions.push_back(captures == Grok::Captures::outermost_named ? outermost : Grok(line, patterns, captures));
    positions.emplace_back();
    for (const Grok::Field& field : expressions.back().fields()) {
      if (std::ranges::count(added_fields, field.name) > 0)
        throw Error("the reader sets the field {} itself; give the capture another name", field.name);
      positions.back().push_back(position_of(field.name));
    }
  });
  if (expressions.empty()) throw Error("it has no expression");
  std::ranges::for_each(added_fields, position_of);
  schema = std::make_shared<records::Schema>(std::move(fields));
}

LogParser::LogParser(Content content, const codecs::ContentCharset& charset, std::shared_ptr<const LogFormat> format,
                     UnmatchedLine unmatched, records::SchemaPtr given)
    : lines_(std::move(content), charset, max_entry_size),
      format_(std::move(format)),
      unmatched_(unmatched),
      given_(std::move(given)) {
  for (const Grok& expression : format_->expressions) matchers_.emplace_back(expression.regex());
}

bool LogParser::read_line() {
  const std::optional<std::string_view> line = lines_.next();
  if (!line) return false;
  line_ = *line;
  lines_.text().check(line_, lines_.number());
  return true;
}

bool LogParser::match_line() {
  try {
    for (std::size_t index = 0; index < matchers_.size() && !matched_; ++index) {
      matchers_[index].reset(line_);
      if (matchers_[index].find()) matched_ = index;
    }
  } catch (const Error& error) {
    throw Error("line {}: {}", lines_.number(), error.what());
  }
  return matched_.has_value();
}

void LogParser::add_line(std::string& text) const {
  if (text.size() + line_.size() > max_entry_size.bytes) {
    throw Error("line {}: more than {} of lines before it match no expression", lines_.number(),
                to_text(max_entry_size));
  }
  text.append(1, '\n').append(line_);
}

bool LogParser::next(records::Record& record) {
  raw_.clear();
  continuation_.clear();
  stack_trace_.clear();
  while (!matched_) {
    if (!read_line()) return false;
    if (match_line() || unmatched_ == UnmatchedLine::raw) break;
    // Lines before the first record have no message to join, so only that record's `_raw` keeps them.
    if (unmatched_ == UnmatchedLine::append && !trim(line_).empty()) add_line(raw_);
  }
  first_line_ = lines_.number();
  add_line(raw_);

  const std::vector<records::Field>& names = format_->schema->fields();
  std::span<Member> fields = record.arena.make<Member>(names.size());
  for (std::size_t index = 0; index < names.size(); ++index) fields[index].name = names[index].name;
  if (matched_) set_captures(fields, record.arena);
  matched_.reset();
  if (unmatched_ != UnmatchedLine::raw) read_continuation();
  if (!continuation_.empty()) append_to_message(fields, record.arena);
  if (!stack_trace_.empty()) fields[fields.size() - 2].value = Value::string(std::string_view(stack_trace_).substr(1));
  fields.back().value = Value::string(std::string_view(raw_).substr(raw_.empty() ? 0 : 1));

  if (given_) {
    const auto is_unknown = [&](const Member& field) { return !given_->find(field.name); };
    fields = fields.first(fields.size() - std::ranges::remove_if(fields, is_unknown).size());
  }
  record.fields = Value::object(fields);
  return true;
}

void LogParser::set_captures(std::span<Member> fields, records::Arena& arena) const {
  const std::size_t expression = matched_.value_or(0);
  const std::span<const Grok::Field> captures = format_->expressions[expression].fields();
  for (std::size_t index = 0; index < captures.size(); ++index) {
    bool is_unconverted = false;
    Value value = captures[index].value(matchers_[expression], false, arena, is_unconverted);
    if (value.is_null()) continue;
    if (!given_ || !value.is_container()) value = Value::string(capture_text(value, arena));
    fields[format_->positions[expression][index]].value = arena.keep(value);  // the next line may replace this one
  }
}

void LogParser::read_continuation() {
  bool is_in_stack_trace = false;
  while (read_line()) {
    is_in_stack_trace = is_in_stack_trace && continues_stack_trace(line_);
    if (!is_in_stack_trace && match_line()) return;
    is_in_stack_trace = is_in_stack_trace || starts_stack_trace(line_);
    if (!is_in_stack_trace && unmatched_ == UnmatchedLine::skip) continue;
    add_line(is_in_stack_trace ? stack_trace_ : continuation_);
    add_line(raw_);
  }
  remove_last_blank_lines(continuation_);
  remove_last_blank_lines(raw_);
}

void LogParser::append_to_message(std::span<Member> fields, records::Arena& arena) const {
  for (const std::size_t position : format_->message_positions | std::views::reverse) {
    Member& field = fields[position];
    if (field.value.is_null()) continue;
    const std::optional<std::size_t> typed = given_ ? given_->find(field.name) : std::nullopt;
    const bool is_text = !typed || given_->fields()[*typed].type.kind == records::TypeKind::string;
    if (is_text && field.value.has_text())
      field.value = Value::string(arena.keep(std::string(field.value.text()) + continuation_));
    return;
  }
}

}  // namespace sluice::standard_module
