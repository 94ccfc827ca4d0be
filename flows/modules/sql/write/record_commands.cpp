#include <array>
#include <utility>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/write/record_commands.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Kind;
using records::Type;
using records::Value;
using Spelling = std::pair<std::string_view, StatementType>;

constexpr std::array<Spelling, 5> type_names{{{"INSERT", StatementType::insert},
                                              {"UPDATE", StatementType::update},
                                              {"UPSERT", StatementType::upsert},
                                              {"INSERT_IGNORE", StatementType::insert_ignore},
                                              {"DELETE", StatementType::remove}}};

constexpr std::array<Spelling, 4> debezium_names{{{"c", StatementType::insert},
                                                  {"r", StatementType::insert},
                                                  {"u", StatementType::update},
                                                  {"d", StatementType::remove}}};

std::optional<StatementType> find_type(std::span<const Spelling> spellings, std::string_view text) {
  for (const auto& [name, type] : spellings) {
    if (equals_ignoring_case(name, text)) return type;
  }
  return std::nullopt;
}

void add_rows(const Value& value, const Type* type, std::vector<NestedRow>& rows) {
  if (type != nullptr) type = records::option_for(*type, value);
  if (value.kind() == Kind::object) {
    rows.push_back({value, type != nullptr ? type->record.get() : nullptr});
  } else if (value.kind() == Kind::array) {
    const Type* item = type != nullptr && !type->items.empty() ? &type->items.front() : nullptr;
    for (const Value& element : value.elements()) add_rows(element, item, rows);
  } else {
    throw Error("Data Record Path finds {}, and not a record", value.is_null() ? "null" : "a single value");
  }
}

}  // namespace

FlowFileCommand FlowFileCommand::parse(std::string_view text) {
  if (const std::optional<StatementType> type = find_type(type_names, text)) return {Kind::one_type, *type};
  if (equals_ignoring_case(text, "SQL")) return {Kind::sql};
  if (equals_ignoring_case(text, type_by_path)) return {Kind::type_by_record};
  throw Error("the attribute statement.type is {}, and must be INSERT, UPDATE, UPSERT, INSERT_IGNORE, DELETE or SQL",
              text.empty() ? "missing" : quote(text));
}

StatementType statement_type_in(const records::PathSubject& record, const records::RecordPath& path) {
  const records::Matches matches = path.find(record);
  if (matches.empty()) throw Error("Statement Type Record Path finds nothing");
  const std::string_view text = matches.front()->value.text();
  for (const records::Match* match : matches) {
    if (match->value.text() != text) throw Error("Statement Type Record Path finds several different values");
  }
  if (const std::optional<StatementType> type = find_type(type_names, text)) return *type;
  if (const std::optional<StatementType> type = find_type(debezium_names, text)) return *type;
  throw Error("the statement type is {}, and must be INSERT, UPDATE, UPSERT, INSERT_IGNORE, DELETE, c, r, u or d",
              quote(text));
}

std::vector<NestedRow> rows_in(const records::PathSubject& record, const records::RecordPath& path) {
  const records::Matches matches = path.find(record);
  if (matches.empty()) throw Error("Data Record Path finds nothing");
  std::vector<NestedRow> rows;
  for (const records::Match* match : matches) add_rows(match->value, match->type, rows);
  return rows;
}

std::vector<std::string> split_statements(std::string_view sql, Product product) {
  std::vector<std::string> statements(1);
  for (const SqlSpan& span : scan_sql(sql, product)) {
    std::string& last = statements.back();
    if (span.kind != SqlSpan::Kind::semicolon) {
      last += span.text;
    } else if (last.ends_with('\\')) {
      last.back() = ';';
    } else {
      statements.emplace_back();
    }
  }
  std::erase_if(statements, [](const std::string& statement) { return trim(statement).empty(); });
  return statements;
}

}  // namespace sluice::sql_module
