#include <algorithm>

#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/characters.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

Value to_upper(Value subject, const Arguments& arguments) { return upper_case(subject.text(), arguments.scratch()); }
Value to_lower(Value subject, const Arguments& arguments) { return lower_case(subject.text(), arguments.scratch()); }
Value trimmed(Value subject, const Arguments& /*arguments*/) { return Value::of(trim(subject.text())); }

Value length(Value subject, const Arguments& /*arguments*/) {
  return Value::of(static_cast<std::int64_t>(utf16_length(subject.text())));
}

Value append(Value subject, const Arguments& arguments) {
  return arguments.scratch().join(subject.text(), arguments[0].text());
}

Value prepend(Value subject, const Arguments& arguments) {
  return arguments.scratch().join(arguments[0].text(), subject.text());
}

Value substring(Value subject, const Arguments& arguments) {
  const std::int64_t size = length(subject, arguments).whole();
  const std::int64_t begin = arguments.required(0).whole();
  const std::int64_t end = arguments.size() > 1 ? arguments.required(1).whole() : size;
  if (begin < 0 || begin > end || end > size) return gives_empty;
  return utf16_slice(subject.text(), static_cast<std::size_t>(begin), static_cast<std::size_t>(end),
                     arguments.scratch());
}

/// Gives `emit` the pieces of the result in order. An empty `old` is found before every character and at the end.
template <class Emit>
void emit_replaced(std::string_view subject, std::string_view old, std::string_view replacement, const Emit& emit) {
  for (std::size_t at = 0; (at = find_bytes(subject, old)) != std::string_view::npos;) {
    emit(subject.substr(0, at));
    emit(replacement);
    subject.remove_prefix(at + old.size());
    if (!old.empty()) continue;
    if (subject.empty()) break;
    const std::string_view character = first_character(subject);
    emit(character);
    subject.remove_prefix(character.size());
  }
  emit(subject);
}

Value replace(Value subject, const Arguments& arguments) {
  const std::string_view old = arguments.required(0).text();
  const std::string_view replacement = arguments.required(1).text();
  std::size_t size = 0;
  emit_replaced(subject.text(), old, replacement, [&](std::string_view piece) { size += piece.size(); });
  const std::span<char> room = arguments.scratch().allocate(size);
  char* end = room.data();
  emit_replaced(subject.text(), old, replacement,
                [&](std::string_view piece) { end = std::ranges::copy(piece, end).out; });
  return Value::of({room.data(), room.size()});
}

std::string_view repeated(std::string_view piece, std::uint64_t times, Scratch& scratch) {
  // Capping the count keeps the product from wrapping, and still too large if it was.
  const std::span<char> room = scratch.allocate(piece.size() * std::min<std::uint64_t>(times, max_text_bytes + 1));
  for (std::size_t at = 0; at < room.size(); at += piece.size()) std::ranges::copy(piece, room.data() + at);
  return {room.data(), room.size()};
}

Value repeat(Value subject, const Arguments& arguments) {
  const std::int64_t least = arguments.required(0).whole();
  const std::int64_t most = arguments.size() > 1 ? arguments.required(1).whole() : least;
  if (least < 1) arguments.fail("needs a count of 1 or more");
  if (most < least) arguments.fail("got a greatest count below its least");
  auto times = static_cast<std::uint64_t>(least);
  if (most > least) times += arguments.evaluation().random_bits() % static_cast<std::uint64_t>(most - least + 1);
  return Value::of(repeated(subject.text(), times, arguments.scratch()));
}

template <bool on_left>
Value pad(Value subject, const Arguments& arguments) {
  const Value width = arguments[0];
  const std::int64_t size = length(subject, arguments).whole();
  if (width.is_null() || width.whole() <= size) return subject;
  std::string_view filler = arguments.size() > 1 ? arguments[1].text() : "";
  if (filler.empty()) filler = "_";

  Scratch& scratch = arguments.scratch();
  const auto lacking = static_cast<std::size_t>(width.whole() - size);
  const std::size_t filler_length = utf16_length(filler);
  const std::string_view copies = repeated(filler, lacking / filler_length, scratch);
  const std::string_view rest = utf16_slice(filler, 0, lacking % filler_length, scratch).text();
  return on_left ? scratch.join(copies, rest, subject.text()) : scratch.join(subject.text(), copies, rest);
}

Value evaluate_source(Value subject, const Arguments& arguments) {
  return arguments.evaluation().evaluate_source(subject.text());
}

std::string_view mark(const Arguments& arguments, std::size_t index, std::string_view otherwise) {
  const std::string_view given = index < arguments.size() ? arguments[index].text() : otherwise;
  if (utf16_length(given) != 1) arguments.fail(fmt::format("needs one character as argument {}", index + 1));
  return given;
}

/// How many bytes at the start are ASCII, and none of the marks.
std::size_t plain_bytes(std::string_view text, std::array<char, 3> marks) {
  const auto ends = [&](char c) {
    return static_cast<unsigned char>(c) >= 0x80 || c == marks[0] || c == marks[1] || c == marks[2];
  };
  return static_cast<std::size_t>(std::ranges::find_if(text, ends) - text.begin());
}

Value delimited_field(Value subject, const Arguments& arguments) {
  std::string_view rest = subject.text();
  std::int64_t to_go = rest.empty() ? 0 : arguments.required(0).whole();
  if (to_go < 1) return gives_empty;
  const std::string_view delimiter = mark(arguments, 1, ",");
  const std::string_view quote = mark(arguments, 2, "\"");
  const std::string_view escape = mark(arguments, 3, "\\");
  const bool strips = arguments.size() > 4 && arguments[4].is_true();
  if (delimiter == quote || delimiter == escape || quote == escape) {
    arguments.fail("needs three different characters to delimit, quote and escape");
  }

  const Pooled<std::string> buffer;
  std::string& field = *buffer;
  for (bool is_quoted = false, is_escaped = false; !rest.empty() && to_go > 0;) {
    if (const std::size_t count = plain_bytes(rest, {delimiter.front(), quote.front(), escape.front()}); count > 0) {
      if (to_go == 1) field += rest.substr(0, count);
      rest.remove_prefix(count);
      is_escaped = false;
      continue;
    }
    const std::string_view character = first_character(rest);
    rest.remove_prefix(character.size());
    const bool is_mark = !is_escaped && (character == quote || character == escape);
    if (character == delimiter && !is_escaped && !is_quoted) {
      --to_go;
    } else if (to_go == 1 && !(strips && is_mark)) {
      field += character;
    }
    is_quoted = is_quoted != (is_mark && character == quote);
    is_escaped = is_mark && character == escape;
  }
  return arguments.scratch().join(field);
}

constexpr auto functions = std::to_array<Function>({
    {"toUpper", text, {}, text, to_upper, gives_null},
    {"toLower", text, {}, text, to_lower, gives_null},
    {"trim", text, {}, text, trimmed, gives_null},
    {"length", text, {}, whole, length},
    {"append", text, {text}, text, append},
    {"prepend", text, {text}, text, prepend},
    {"substring", text, {whole, whole}, text, substring, gives_empty, 1},
    {"replace", text, {text, text}, text, replace, gives_null},
    {"repeat", text, {whole, whole}, text, repeat, gives_empty, 1},
    {"padLeft", text, {whole, text}, text, pad<true>, gives_null, 1},
    {"padRight", text, {whole, text}, text, pad<false>, gives_null, 1},
    {"getDelimitedField", text, {whole, text, text, text, boolean}, text, delimited_field, gives_empty, 4},
    {"evaluateELString", text, {}, text, evaluate_source, gives_null},
});

}  // namespace

std::span<const Function> string_functions() { return functions; }

}  // namespace sluice::expression
