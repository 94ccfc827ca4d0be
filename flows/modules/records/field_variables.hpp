#pragma once

// What an expression can read of the field that a RecordPath has selected.

#include <algorithm>
#include <array>
#include <string_view>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {

inline constexpr AttributeKey field_name = "field.name";
inline constexpr AttributeKey field_type = "field.type";
inline constexpr AttributeKey field_value = "field.value";
inline constexpr AttributeKey record_index = "record.index";

/// The value of `field.type`: NiFi's name for the type, which may be null.
inline std::string_view field_type_name(const records::Type* type) {
  // In the order of TypeKind.
  static constexpr auto names = std::to_array<std::string_view>(
      {"STRING", "BOOLEAN", "INT", "LONG", "FLOAT", "DOUBLE", "DECIMAL", "STRING", "ENUM", "UUID", "ARRAY", "ARRAY",
       "DATE", "TIME", "TIMESTAMP", "ARRAY", "MAP", "RECORD", "CHOICE"});
  return names.at(type != nullptr ? static_cast<std::size_t>(type->kind) : 0);
}

/// Whether the expression's value may depend on how many records came before. It errs towards yes, as for any computed
/// name.
inline bool may_count_records(const Expression& expression) {
  if (expression.constant()) return false;
  const std::string_view source = expression.source();
  for (std::size_t at = source.find("${"); at != std::string_view::npos; at = source.find("${", at + 1)) {
    const std::size_t name_end = source.find_first_of("$\\:}", at + 1);
    if (name_end != std::string_view::npos && (source[name_end] == '$' || source[name_end] == '\\')) return true;
  }
  return std::ranges::any_of(std::array{"record", "nextInt", "evaluateELString", "Attribute", "#{"},
                             [&](const char* word) { return source.find(word) != std::string_view::npos; });
}

}  // namespace sluice::records_module
