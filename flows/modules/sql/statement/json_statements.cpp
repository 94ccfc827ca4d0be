#include <algorithm>

#include <sluice/flows/modules/sql/statement/argument_values.hpp>
#include <sluice/flows/modules/sql/statement/json_statements.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Target = JsonStatementPlan::Target;
using Verb = JsonStatementPlan::Verb;

/// In upper case, and without underscores.
std::string translated(std::string_view name) {
  expression::Scratch scratch;
  std::string upper(expression::upper_case(name, scratch).text());
  std::erase(upper, '_');
  return upper;
}

/// Whether the database would take the name for another, or for a keyword, if it had no quotes.
bool needs_quotes(std::string_view name, Product product) {
  const auto has = [&](char first, char last) {
    return std::ranges::any_of(name, [&](char c) { return c >= first && c <= last; });
  };
  return is_sql_keyword(name) || (product == Product::postgresql && has('A', 'Z')) ||
         (product == Product::oracle && has('a', 'z'));
}

void add_argument(const std::string& start, const Target& column, const json::Value& value, AttributeMap& attributes) {
  SqlType type = column.type;
  if (!value.is_null()) {
    std::string text = value.is_container() ? json::serialize(value) : std::string(value.text());
    if (value.kind() == json::Kind::boolean && (is_number(type) || type == SqlType::bit))
      text.assign(1, value.is_true() ? '1' : '0');
    // An unsigned column, and any of SQLite's, holds more than its JDBC type does.
    if (is_integer(type) && value.is_number() && text.find_first_of(".eE") == std::string::npos) {
      const std::optional<std::int64_t> number = value.to_integer();
      if (!number || !fits_integer_type(*number, type)) type = number ? SqlType::bigint : SqlType::numeric;
    }
    attributes.emplace(start + "value", std::move(text));
  }
  // JDBC's drivers give PostgreSQL's types with a zone the numbers of those without.
  if (type == SqlType::timestamp_with_zone) type = SqlType::timestamp;
  attributes.emplace(start + "type", std::to_string(static_cast<int>(type)));
}

}  // namespace

void JsonStatementPlan::describe(const TableReference& reference, bool quotes_columns, Connection& connection) {
  const TableDescription description = reference.describe(connection);
  const Product product = connection.product();
  table = reference.sql(connection);
  for (const Column& column : description.columns) {
    const bool is_quoted = quotes_columns || needs_quotes(column.name, product);
    // NiFi writes a key by its translated name. That is kept wherever it still names the column.
    const std::string key_name = translates_names ? translated(column.name) : column.name;
    const bool ignores_case = !is_quoted || product == Product::mysql || product == Product::sqlite;
    const bool keeps_key_name = ignores_case && equals_ignoring_case(key_name, column.name) &&
                                (is_quoted || Identifier{column.name}.sql(connection) == column.name);
    columns.push_back({.name = column.name,
                       .sql = Identifier{column.name, is_quoted}.sql(connection),
                       .key_sql = Identifier{keeps_key_name ? key_name : column.name, is_quoted}.sql(connection),
                       .type = column.type,
                       .is_required = !column.is_nullable && !column.has_default && !column.is_computed,
                       .is_key = std::ranges::count(description.primary_key, column.name) > 0});
  }
}

void JsonStatementPlan::set_keys(const std::vector<Identifier>& keys) {
  for (Target& column : columns) column.is_key = false;
  for (const Identifier& key : keys) {
    auto found = std::ranges::find(columns, key.text, &Target::name);
    if (found == columns.end() && translates_names) {
      found = std::ranges::find(columns, translated(key.text), [](const Target& it) { return translated(it.name); });
    }
    if (found == columns.end()) {
      throw Error("the update key {} is no column of {}: {}", quote(key.text), table,
                  suggest(key.text, names_of(columns)));
    }
    found->is_key = true;
  }
}

std::string JsonStatementPlan::encode() const {
  Encoder out;
  out.number(static_cast<std::uint64_t>(verb)).flag(translates_names).flag(refuses_unmatched_fields);
  out.text(prefix).attributes(shared_attributes).text(table);
  for (const Target& column : columns) {
    out.text(column.name).text(column.sql).text(column.key_sql).integer(static_cast<std::int64_t>(column.type));
    out.flag(column.is_required).flag(column.is_key);
  }
  return out.take();
}

JsonStatementPlan JsonStatementPlan::decode(std::string_view bytes) {
  Decoder in(bytes);
  const auto text = [&] { return std::string(in.text()); };
  JsonStatementPlan plan{static_cast<Verb>(in.number()), in.flag(), in.flag(), text(), in.attributes(), text()};
  while (!in.at_end()) {
    plan.columns.push_back({text(), text(), text(), static_cast<SqlType>(in.integer()), in.flag(), in.flag()});
  }
  return plan;
}

JsonStatementMaker::JsonStatementMaker(JsonStatementPlan plan) : plan_(std::move(plan)) {
  for (std::size_t index = 0; index < plan_.columns.size(); ++index) {
    by_name_.emplace(plan_.columns[index].name, index);
    if (plan_.translates_names) by_translated_name_.emplace(translated(plan_.columns[index].name), index);
  }
}

std::string JsonStatementMaker::make(const json::Object& object, AttributeMap& attributes) {
  using Match = std::pair<const Target*, const json::Value*>;
  std::vector<Match> matches;
  for (const json::Member& field : object) {
    const Target* column = nullptr;
    if (const auto exact = by_name_.find(field.name); exact != by_name_.end()) {
      column = &plan_.columns[exact->second];
    } else if (const auto near = by_translated_name_.find(translated(field.name)); near != by_translated_name_.end()) {
      column = &plan_.columns[near->second];
    } else if (plan_.refuses_unmatched_fields) {
      throw Error("the field {} matches no column of {}", quote(field.name), plan_.table);
    }
    if (column != nullptr) matches.emplace_back(column, &field.value);
  }
  if (matches.empty()) throw Error("none of its fields matches a column of {}", plan_.table);
  const bool is_update = plan_.verb == Verb::update;
  missing_.clear();
  for (const Target& column : plan_.columns) {
    const bool is_needed = is_update ? column.is_key : column.is_required;
    if (is_needed && std::ranges::count(matches, &column, &Match::first) == 0) missing_.emplace_back(column.name);
  }

  std::size_t count = 0;
  const auto list = [&](bool keys, std::string_view suffix, std::string_view separator) {
    std::string sql;
    for (const auto& [column, value] : matches) {
      if (keys != (is_update && column->is_key)) continue;
      sql.append(sql.empty() ? "" : separator).append(keys ? column->key_sql : column->sql).append(suffix);
      add_argument(fmt::format("{}.args.{}.", plan_.prefix, ++count), *column, *value, attributes);
    }
    if (sql.empty())
      throw Error("it has no field for {} of {}", keys ? "any key" : "any column but the keys", plan_.table);
    return sql;
  };
  if (plan_.verb == Verb::remove)
    return fmt::format("DELETE FROM {} WHERE {}", plan_.table, list(false, " = ?", " AND "));
  if (is_update) {
    const std::string changes = list(false, " = ?", ", ");
    return fmt::format("UPDATE {} SET {} WHERE {}", plan_.table, changes, list(true, " = ?", " AND "));
  }
  std::string sql = fmt::format("INSERT INTO {} ({}) VALUES (?", plan_.table, list(false, "", ", "));
  while (--count > 0) sql += ", ?";
  return sql + ")";
}

}  // namespace sluice::sql_module
