#include <algorithm>
#include <memory>
#include <vector>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using records::Kind;
using records::Value;

/// The server's own limit.
constexpr int max_dimensions = 6;

std::string_view scalar_text(const Value& value, SqlType type, std::string& buffer) {
  if (value.kind() == Kind::boolean && is_boolean(type)) return value.is_true() ? "1" : "0";  // suits bit(1) too
  // A column without a zone ignores the offset. One with a zone needs it for the hour that comes twice.
  if (value.kind() == Kind::timestamp && (type == SqlType::other || type == SqlType::timestamp)) {
    type = SqlType::timestamp_with_zone;
  }
  return to_sql_text(value, type, buffer);
}

void append_array(const Value& array, const Column& column, std::string& out) {
  const bool holds_json = column.type_name == "_json" || column.type_name == "_jsonb";
  std::string buffer;
  out += '{';
  for (const Value& element : array.elements()) {
    if (&element != array.elements().data()) out += column.type_name == "_box" ? ';' : ',';
    if (element.is_null()) {
      out += "NULL";
    } else if (element.kind() == Kind::array && !holds_json) {
      append_array(element, column, out);
    } else if (is_binary(column.element_type) || element.kind() == Kind::bytes) {
      const std::string_view bytes = to_sql_text(element, column.element_type, buffer);
      out += R"("\\x)";
      out.resize(out.size() + 2 * bytes.size());
      write_hex(bytes, out.data() + out.size() - 2 * bytes.size());
      out += '"';
    } else {
      out += '"';
      for (const char c : scalar_text(element, column.element_type, buffer)) {
        if (c == '"' || c == '\\') out += '\\';
        out += c;
      }
      out += '"';
    }
  }
  out += '}';
}

Value read_bytes(std::string_view text, records::Arena& arena) {
  if (!text.starts_with("\\x")) {  // the older format, which a flow's own SET can bring back
    std::size_t size = 0;
    const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(std::string(text).c_str()), &size), PQfreemem);
    if (!bytes) throw std::bad_alloc();
    return Value::bytes(arena.keep({reinterpret_cast<const char*>(bytes.get()), size}));
  }
  const auto nibble = [](char digit) { return (digit & 0xF) + (digit > '9' ? 9 : 0); };
  const std::span<char> bytes = arena.make<char>(text.size() / 2 - 1);
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    bytes[index] = static_cast<char>(nibble(text[2 * index + 2]) << 4 | nibble(text[2 * index + 3]));
  }
  return Value::bytes(bytes.empty() ? "" : std::string_view(bytes.data(), bytes.size()));
}

/// Whatever the locale's symbols are, it prints all the digits, and a minus or parentheses.
Value read_money(std::string_view text, std::size_t scale, records::Arena& arena) {
  std::string number(scale + 2, '0');
  if (text.find_first_of("-(") != std::string_view::npos) number.front() = '-';
  std::ranges::copy_if(text, std::back_inserter(number), [](char c) { return c >= '0' && c <= '9'; });
  if (scale > 0) number.insert(number.size() - scale, 1, '.');
  return from_sql_text(arena.keep(number), SqlType::numeric, arena);
}

/// `text` starts with the opening quote.
std::optional<std::string_view> take_quoted(std::string_view& text, records::Arena& arena) {
  std::string content;
  for (std::size_t position = 1; position < text.size(); ++position) {
    if (text[position] == '"') {
      text.remove_prefix(position + 1);
      return arena.keep(content);
    }
    if (text[position] == '\\' && position + 1 < text.size()) ++position;
    content += text[position];
  }
  return std::nullopt;
}

}  // namespace

std::string_view to_server_text(const Value& value, const Column& column, std::string& buffer) {
  if (value.kind() != Kind::array || column.type != SqlType::array) return scalar_text(value, column.type, buffer);
  buffer.clear();
  append_array(value, column, buffer);
  return buffer;
}

char* write_hex(std::string_view bytes, char* out) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char byte : bytes) {
    *out++ = digits[static_cast<unsigned char>(byte) >> 4U];
    *out++ = digits[static_cast<unsigned char>(byte) & 0xFU];
  }
  return out;
}

void refuse_nul(const Column& column) {
  throw Refusal(fmt::format("{} has a NUL character, which PostgreSQL cannot store in text; remove it, or use bytea",
                            column.name.empty() ? "a parameter" : "the value for the column " + quote(column.name)),
                "22021");
}

ValueReader::ValueReader(const Column& column, char delimiter)
    : is_array_(column.type == SqlType::array),
      scalar_type_(is_array_ ? column.element_type : column.type),
      delimiter_(delimiter) {
  if (is_money(column)) money_scale_ = column.scale;
}

Value ValueReader::read_scalar(std::string_view text, records::Arena& arena) const {
  if (scalar_type_ == SqlType::binary) return read_bytes(text, arena);
  return money_scale_ ? read_money(text, *money_scale_, arena) : from_sql_text(text, scalar_type_, arena);
}

Value ValueReader::read_array(std::string_view text, records::Arena& arena) const {
  // An array that does not count from 1 starts with its bounds: `[0:1]={7,8}`.
  std::string_view rest = text.starts_with('[') ? text.substr(text.find('=') + 1) : text;
  const std::optional<Value> array = rest.starts_with('{') ? take_element(rest, 0, arena) : std::nullopt;
  return array && rest.empty() ? *array : from_sql_text(text, SqlType::other, arena);
}

std::optional<Value> ValueReader::take_element(std::string_view& text, int depth, records::Arena& arena) const {
  if (text.starts_with('"')) {
    const std::optional<std::string_view> content = take_quoted(text, arena);
    return content ? std::optional(read_scalar(*content, arena)) : std::nullopt;
  }
  if (!text.starts_with('{')) {
    const auto end = std::ranges::find_if(text, [&](char c) { return c == delimiter_ || c == '}'; });
    const std::string_view word(text.begin(), end);
    text.remove_prefix(word.size());
    return word == "NULL" ? Value() : read_scalar(word, arena);
  }
  if (depth == max_dimensions) return std::nullopt;

  std::vector<Value> elements;
  if (text.starts_with("{}")) text.remove_prefix(1);
  while (!text.starts_with('}')) {
    if (text.empty()) return std::nullopt;
    text.remove_prefix(1);  // the brace or a delimiter
    const std::optional<Value> element = take_element(text, depth + 1, arena);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  text.remove_prefix(1);
  const std::span<Value> kept = arena.make<Value>(elements.size());
  std::ranges::copy(elements, kept.begin());
  return Value::array(kept);
}

}  // namespace sluice::sql_module::postgresql
