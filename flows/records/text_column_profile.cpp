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
    has_words_ = true;
  } else if (spelling == CellSyntax::boolean) {
    has_booleans_ = true;
  } else {
    (spelling == CellSyntax::number ? has_numbers_ : has_numbers_or_codes_) = true;
    has_reals_ = has_reals_ || text.find_first_of(".,eE") != std::string_view::npos ||
                 (text.size() > long_digits && !parse_integer(trim(text)));
  }
}

TypeKind TextColumnProfile::compared_as(const Type& others) const {
  TextColumnProfile all = *this;
  for (const Type& option : others.kind == TypeKind::choice ? std::span(others.items) : std::span(&others, 1)) {
    const Kind kind = kind_of(option.kind);
    all.has_booleans_ |= kind == Kind::boolean;
    all.has_numbers_ |= kind == Kind::number;
    all.has_reals_ |= option.kind == TypeKind::float64 || option.kind == TypeKind::decimal;
    all.has_words_ |= kind > Kind::string;
  }
  const bool are_codes_numbers = has_numbers_or_codes_ && (all.has_numbers_ || !all.has_words_);
  if (!has_booleans_ && !has_numbers_ && !are_codes_numbers) return TypeKind::unknown;
  if (all.has_words_ || (all.has_booleans_ && (all.has_numbers_ || has_numbers_or_codes_))) return TypeKind::choice;
  if (all.has_booleans_) return TypeKind::boolean;
  return all.has_reals_ ? TypeKind::float64 : TypeKind::int64;
}

Value TextColumnProfile::marked(const Value& string, const NumberFormat& format) {
  const CellSyntax spelling = spelling_in(string.text(), format);
  if (spelling == CellSyntax::other) return string;
  return string.with_compared_as(spelling == CellSyntax::boolean ? Kind::boolean : Kind::number);
}

}  // namespace sluice::records
