#include <algorithm>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

/// If the text starts with a name in quotes, the length of that.
std::optional<std::size_t> quoted_length(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('`') && !text.starts_with('[')) return std::nullopt;
  const char closer = text.front() == '[' ? ']' : text.front();
  for (std::size_t at = text.find(closer, 1); at != std::string_view::npos; at = text.find(closer, at + 2)) {
    if (at + 1 == text.size() || text[at + 1] != closer) return at + 1;
  }
  return std::nullopt;
}

std::vector<Identifier> split(std::string_view text, char separator) {
  std::vector<Identifier> parts;
  while (true) {
    text = trim(text);
    const std::size_t end = text.find(separator, quoted_length(text).value_or(0));
    parts.push_back(Identifier::parse(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

/// Only PostgreSQL takes every character outside ASCII for a letter.
bool is_plain_word(std::string_view text, Product product) {
  const auto is_letter = [&](unsigned char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           (c >= 0x80 && product == Product::postgresql);
  };
  return !text.empty() && is_letter(text.front()) &&
         std::ranges::all_of(text, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '$'; });
}

}  // namespace

Identifier Identifier::parse(std::string_view written) {
  written = trim(written);
  if (quoted_length(written) != written.size()) return {std::string(written)};
  Identifier name{.is_quoted = true};
  for (std::size_t at = 1; at + 1 < written.size(); at += written[at] == written.back() ? 2 : 1) {
    name.text += written[at];
  }
  return name;
}

std::vector<Identifier> Identifier::parse_list(std::string_view written) {
  std::vector<Identifier> names = split(written, ',');
  std::erase_if(names, [](const Identifier& name) { return name.text.empty(); });
  return names;
}

std::string Identifier::sql(const Connection& connection) const {
  if (text.find('\0') != std::string::npos) throw Error("the name {} has a zero byte", quote(text));
  return !is_quoted && is_plain_word(text, connection.product()) ? text : connection.quote_name(text);
}

TableReference TableReference::parse(std::string_view catalog, std::string_view schema, std::string_view table,
                                     bool quotes_all) {
  std::vector<Identifier> parts = split(table, '.');
  if (parts.size() > 3 || parts.front().text.empty() || parts.back().text.empty()) parts = {Identifier::parse(table)};
  if (parts.back().text.empty()) throw Error("the name of the table is empty");
  TableReference reference{parts.size() > 2 ? parts.front() : Identifier::parse(catalog),
                           parts.size() > 1 ? parts[parts.size() - 2] : Identifier::parse(schema), parts.back()};
  if (quotes_all) reference.catalog.is_quoted = reference.schema.is_quoted = reference.name.is_quoted = true;
  return reference;
}

std::string TableReference::sql(const Connection& connection) const {
  const auto qualifier = [&](const Identifier& part) { return part.text.empty() ? "" : part.sql(connection) + "."; };
  std::string start;
  switch (connection.product()) {
    case Product::postgresql:
      if (!schema.text.empty()) start = qualifier(catalog) + qualifier(schema);
      break;
    case Product::mysql:
    case Product::sqlite:
    case Product::oracle:
      start = qualifier(schema.text.empty() ? catalog : schema);
      break;
    case Product::sql_server:
      start = qualifier(catalog) + (schema.text.empty() && !catalog.text.empty() ? "." : qualifier(schema));
      break;
    case Product::other:
      start = qualifier(catalog) + qualifier(schema);
  }
  return start + name.sql(connection);
}

std::string TableReference::text() const {
  const auto qualifier = [](const Identifier& part) { return part.text.empty() ? "" : part.text + "."; };
  return qualifier(catalog) + qualifier(schema) + name.text;
}

std::optional<TableDescription> TableReference::find(Connection& connection) const {
  if (text().find('\0') != std::string::npos) return std::nullopt;
  return connection.describe_table(table_name());
}

TableDescription TableReference::describe(Connection& connection) const {
  std::optional<TableDescription> table = find(connection);
  if (!table) throw not_found();
  return *std::move(table);
}

Error TableReference::not_found() const {
  return Error("the table {} was not found: check its name, its schema, and that the user may see it", quote(text()));
}

std::string quoted_table(const TableName& table, const Connection& connection) {
  return TableReference{{table.catalog, true}, {table.schema, true}, {table.name, true}}.sql(connection);
}

}  // namespace sluice::sql_module
