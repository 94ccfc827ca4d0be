#include <algorithm>

#include <sluice/flows/modules/records/services/csv_dialect_properties.hpp>
#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using formats::csv::Dialect;

constexpr auto value_separator = "Value Separator";
constexpr auto record_separator = "Record Separator";
constexpr auto quote_character = "Quote Character";
constexpr auto escape_character = "Escape Character";
constexpr auto comment_marker = "Comment Marker";
constexpr auto null_string = "Null String";
constexpr auto trim_fields = "Trim Fields";
constexpr auto skip_top_rows = "Skip Top Rows";

/// `\t`, `\n`, `\r`, `\\` and `\u001f` stand for their characters.
std::string unescaped(std::string_view text) {
  constexpr std::string_view letters = "tnrfb\\";
  constexpr std::string_view meanings = "\t\n\r\f\b\\";
  std::string result;
  while (!text.empty()) {
    const std::size_t letter = text.size() > 1 && text[0] == '\\' ? letters.find(text[1]) : std::string_view::npos;
    const bool is_code = text.size() >= 6 && text.starts_with("\\u") &&
                         text.substr(2, 4).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    if (is_code) {
      const int code = std::stoi(std::string(text.substr(2, 4)), nullptr, 16);
      result += decode_text(std::string{static_cast<char>(code >> 8), static_cast<char>(code)}, "UTF-16BE");
    } else {
      result += letter != std::string_view::npos ? meanings[letter] : text[0];
    }
    text.remove_prefix(is_code ? 6 : (letter != std::string_view::npos ? 2 : 1));
  }
  return result;
}

std::string special_character(std::string_view property, const Expression& expression, const Scope& scope) {
  const std::string stated = expression.text(scope);
  std::string text = unescaped(stated);
  const auto characters = std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
  if (characters > 1 || (characters == 0 && property == value_separator) || text == "\n" || text == "\r") {
    throw Error("{} is {}, and must be one character that is not a line break", property, quote(stated));
  }
  return text;
}

Dialect named_dialect(std::string_view format) {
  if (format == "tdf") return {.separator = "\t", .row_end = "\r\n", .trims_unquoted = true};
  if (format == "mysql") return {.separator = "\t", .quote = "", .escape = "\\", .null_text = "\\N"};
  if (format == "informix-unload") return {.separator = "|", .escape = "\\"};
  return {.row_end = format == "informix-unload-csv" ? "\n" : "\r\n"};
}

}  // namespace

std::vector<PropertySpec> CsvDialectProperties::properties() {
  const auto character = [](const char* name, const char* summary, std::optional<std::string> preset) {
    return PropertySpec{.name = name,
                        .summary = summary,
                        .default_value = std::move(preset),
                        .expressions = Expressions::flowfile,
                        .may_be_empty = true};
  };
  return {
      {.name = format_property,
       .summary = "A named format, or `custom` for the one that the next seven properties describe.",
       .type = PropertyType::choice,
       .default_value = "custom",
       .choices = {{"custom", "Custom Format"},
                   {"rfc-4180", "RFC 4180"},
                   {"excel", "Microsoft Excel"},
                   {"tdf", "Tab-Delimited"},
                   {"mysql", "MySQL Format"},
                   {"informix-unload", "Informix Unload"},
                   {"informix-unload-csv", "Informix Unload Escape Disabled"}},
       .dependents = {{value_separator, "custom", true},
                      {escape_character, "custom", true},
                      {"Trim double quote", "rfc-4180", true}}},
      character(value_separator, "The character between cells. `\\t` is a tab, and `\\u001f` that code.", ","),
      {.name = record_separator,
       .summary = "What ends a row. If it is a line break, a reader takes LF, CRLF and CR alike.",
       .default_value = "\\n"},
      character(quote_character, "Encloses a cell that has separators or line breaks.", "\""),
      character(escape_character, "Makes the next character plain. Without one, a quote is doubled.", std::nullopt),
      character(comment_marker, "A row that starts with it is no record.", std::nullopt),
      {.name = null_string, .summary = "The text of a null. An empty cell is read as null too.", .may_be_empty = true},
      {.name = trim_fields,
       .summary = "Whether white space is taken off both ends of each cell.",
       .type = PropertyType::boolean,
       .default_value = "true"},
      character_set_spec(),
  };
}

PropertySpec CsvDialectProperties::skip_property() {
  return {.name = skip_top_rows,
          .summary = "How many lines at the top, such as a title, are passed over unread. Blank lines count.",
          .type = PropertyType::integer,
          .default_value = "0",
          .expressions = Expressions::flowfile,
          .minimum = 0};
}

CsvDialectProperties::CsvDialectProperties(Setup& setup)
    : format_(setup.text(format_property)),
      charset_(read_charset(setup)),
      separator_(setup.expression(value_separator)),
      quote_(setup.expression(quote_character)),
      escape_(setup.expression(escape_character)),
      comment_(setup.expression(comment_marker)),
      skipped_lines_(setup.expression(skip_top_rows)) {
  if (!is_custom()) {
    fixed_ = named_dialect(format_);
    warn_if_set(setup, {value_separator, record_separator, quote_character, comment_marker, null_string, trim_fields},
                "CSV Format is custom");
    if (escape_.source() != "\\") warn_if_set(setup, {escape_character}, "CSV Format is custom");
    return;
  }
  fixed_.row_end = unescaped(setup.text(record_separator));
  if (setup.has(null_string)) fixed_.null_text = unescaped(setup.text(null_string));
  fixed_.detects_separator = !setup.given(value_separator);
  fixed_.trims = fixed_.trims_unquoted = setup.boolean(trim_fields);
  if (separator_.constant() && quote_.constant() && escape_.constant() && comment_.constant())
    with_special_characters({});
}

Dialect CsvDialectProperties::of(const Scope& scope) const {
  Dialect dialect = with_special_characters(scope);
  if (skipped_lines_.source().empty()) return dialect;
  const std::string text = skipped_lines_.text(scope);
  const std::optional<std::int64_t> count = parse_integer(trim(text));
  if (!count || *count < 0) throw Error("{} is {}, and must be 0 or more", skip_top_rows, quote(text));
  dialect.skipped_lines = *count;
  return dialect;
}

Dialect CsvDialectProperties::with_special_characters(const Scope& scope) const {
  Dialect dialect = fixed_;
  if (!is_custom()) return dialect;
  dialect.separator = special_character(value_separator, separator_, scope);
  dialect.quote = special_character(quote_character, quote_, scope);
  dialect.escape = special_character(escape_character, escape_, scope);
  dialect.comment = special_character(comment_marker, comment_, scope);
  // A quote that escapes itself is a doubled one.
  if (dialect.escape == dialect.quote) dialect.escape.clear();
  for (const std::string* other : {&dialect.quote, &dialect.escape, &dialect.comment, &dialect.row_end}) {
    if (*other == dialect.separator) throw Error("{} is {}, which has another use too", value_separator, quote(*other));
  }
  return dialect;
}

}  // namespace sluice::records_module
