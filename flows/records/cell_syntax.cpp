#include <algorithm>

#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/decimal_number.hpp>

namespace sluice::records {
namespace {

std::size_t take_digits(std::string_view& text) {
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin());
  text.remove_prefix(count);
  return count;
}

}  // namespace

CellSyntax syntax_of(std::string_view text) {
  if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = trim(text);
  if (text.empty()) return CellSyntax::other;
  if (text.front() > '9') {
    const bool is_boolean = text.size() <= 5 && equals_ignoring_case(text, text.size() == 4 ? "true" : "false");
    return is_boolean ? CellSyntax::boolean : CellSyntax::other;
  }
  std::string_view rest = text.substr(text.front() == '-' || text.front() == '+' ? 1 : 0);
  std::size_t last_digits = take_digits(rest);
  if (rest.empty() && text.front() == '0' && !parse_integer(text)) return CellSyntax::number_or_code;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    last_digits = take_digits(rest);
  }
  if (rest.empty() && last_digits > 0 && text.front() != '+') return CellSyntax::number;
  const bool may_be_number = rest.empty() || rest.front() == 'e' || rest.front() == 'E';
  return may_be_number && DecimalNumber::parse(text) ? CellSyntax::number_or_code : CellSyntax::other;
}

std::string_view with_decimal_point(std::string_view text, std::string& buffer) {
  text = trim(text);
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return text;
  buffer.assign(text)[comma] = '.';
  return buffer;
}

Value with_plain_boolean(const Value& value) {
  if (value.compared_as() != Kind::boolean) return value;
  return Value::boolean(equals_ignoring_case(trim(value.text()), "true"));
}

}  // namespace sluice::records
