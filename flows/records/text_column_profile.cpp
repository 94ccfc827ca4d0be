#include <algorithm>
#include <span>
#include <string>

#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>
#include <sluice/flows/records/text_column_profile.hpp>

namespace sluice::records {
namespace {

/// Any integer of this many characters fits a long.
constexpr std::size_t long_digits = 18;

/// Where a comma is the decimal separator, or a point groups thousands, `1.5` is no number.
CellSyntax spelling_in(std::string_view text, const NumberFormat& format) {
  if (format.decimal_separator == '.') return syntax_of(text);
  std::string buffer;
  return text.find('.') == std::string_view::npos ? syntax_of(with_decimal_point(text, buffer)) : CellSyntax::other;
}

}  // namespace

void TextColumnProfile::add(std::string_view text, const NumberFormat& format) {
  const CellSyntax spelling = spelling_in(text, format);
  if (spelling == CellSyntax::other) {
    seen_ |= words;
  } else if (spelling == CellSyntax::boolean) {
    seen_ |= booleans;
  } else {
    seen_ |= spelling == CellSyntax::number ? numbers : numbers_or_codes;
    const auto marks_real = [](char c) { return c == '.' || c == ',' || c == 'e' || c == 'E'; };
    if (std::ranges::any_of(text, marks_real) || (text.size() > long_digits && !parse_integer(trim(text))))
      seen_ |= reals;
  }
}

TypeKind TextColumnProfile::compared_as(const Type& others) const {
  TextColumnProfile all = *this;
  for (const Type& option : others.kind == TypeKind::choice ? std::span(others.items) : std::span(&others, 1)) {
    const Kind kind = kind_of(option.kind);
    if (kind == Kind::boolean) all.seen_ |= booleans;
    if (kind == Kind::number) all.seen_ |= numbers;
    if (option.kind == TypeKind::float64 || option.kind == TypeKind::decimal) all.seen_ |= reals;
    if (kind > Kind::string) all.seen_ |= words;
  }
  const bool are_codes_numbers = has(numbers_or_codes) && (all.has(numbers) || !all.has(words));
  if (!has(booleans | numbers) && !are_codes_numbers) return TypeKind::unknown;
  if (all.has(words) || (all.has(booleans) && all.has(numbers | numbers_or_codes))) return TypeKind::choice;
  if (all.has(booleans)) return TypeKind::boolean;
  return all.has(reals) ? TypeKind::float64 : TypeKind::int64;
}

Value TextColumnProfile::marked(const Value& string, const NumberFormat& format) {
  const CellSyntax spelling = spelling_in(string.text(), format);
  if (spelling == CellSyntax::other) return string;
  return string.with_compared_as(spelling == CellSyntax::boolean ? Kind::boolean : Kind::number);
}

}  // namespace sluice::records
