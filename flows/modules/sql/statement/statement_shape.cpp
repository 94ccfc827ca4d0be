#include <algorithm>
#include <span>

#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/statement_shape.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = SqlToken::Kind;
using Tokens = std::span<const SqlToken>;
using Transaction = StatementShape::Transaction;

constexpr ByteSize max_sql_size = mebibytes(16);

SqlToken at(Tokens tokens, std::size_t index) { return index < tokens.size() ? tokens[index] : SqlToken(); }
const char* end_of(const SqlToken& token) { return token.text.data() + token.text.size(); }
bool is_name(const SqlToken& token) { return token.kind == Kind::word || token.kind == Kind::quoted_name; }

bool has_word(Tokens tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(tokens, [&](const SqlToken& token) { return token.is(words); });
}

std::vector<Tokens> statements_of(Tokens tokens) {
  std::vector<Tokens> statements;
  while (!tokens.empty()) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find(tokens, Kind::semicolon, &SqlToken::kind) - tokens.begin());
    if (length > 0) statements.push_back(tokens.first(length));
    tokens = tokens.subspan(std::min(length + 1, tokens.size()));
  }
  return statements;
}

bool changes_rows(Tokens statement) {
  return statement.front().is({"insert", "update", "delete", "replace", "merge", "upsert"});
}

bool refuses_transaction(Tokens statement, Product product) {
  const SqlToken first = statement.front();
  const bool is_definition = first.is({"create", "alter", "drop"});
  switch (product) {
    case Product::postgresql:
      return first.is({"vacuum", "cluster", "reindex", "discard"}) ||
             (first.is({"prepare"}) && at(statement, 1).is({"transaction"})) ||
             (is_definition && (at(statement, 1).is({"database", "tablespace", "subscription", "system"}) ||
                                has_word(statement, {"concurrently"})));
    case Product::sqlite:
      return first.is({"vacuum", "pragma", "attach", "detach"});
    case Product::sql_server:
      return first.is({"backup", "restore", "reconfigure"}) || (is_definition && at(statement, 1).is({"database"}));
    case Product::mysql:
    case Product::oracle:
      return is_definition || first.is({"truncate", "rename", "grant", "revoke"});
    case Product::other:
      break;
  }
  return false;
}

Transaction transaction_of(Tokens statement, Product product) {
  const SqlToken first = statement.front();
  // SQL Server needs no semicolon between statements.
  if (product == Product::sql_server && has_word(statement, {"commit", "rollback", "exec", "execute"})) {
    return Transaction::own;
  }
  if (changes_rows(statement) || first.is({"select", "with", "values"})) return Transaction::shared;
  // Within a transaction, PostgreSQL lets no procedure commit.
  if (product == Product::postgresql && first.is({"call", "do"})) return Transaction::shared;
  const bool has_blocks = product == Product::oracle || product == Product::sql_server;
  if (first.is({"commit", "rollback", "abort", "start", "xa"}) || (first.is({"begin", "end"}) && !has_blocks)) {
    return Transaction::none;
  }
  return refuses_transaction(statement, product) ? Transaction::none : Transaction::own;
}

/// Removes a name, with all its parts, from the start of `tokens`.
std::string take_name(Tokens& tokens) {
  std::size_t count = 0;
  while (is_name(at(tokens, count)) &&
         (count == 0 || tokens[count - 1].text.ends_with('.') || tokens[count].text.starts_with('.'))) {
    ++count;
  }
  std::string name = count == 0 ? "" : std::string(tokens.front().text.begin(), tokens[count - 1].text.end());
  tokens = tokens.subspan(count);
  return name;
}

/// Removes all up to the end of the name of the one table that the statement changes, if it can be told.
std::string take_table(Tokens& tokens) {
  const SqlToken verb = tokens.front();
  tokens = tokens.subspan(1);
  while (at(tokens, 0).is({"into", "from", "ignore", "low_priority", "high_priority", "delayed", "quick", "only"})) {
    tokens = tokens.subspan(1);
  }
  std::string table = take_name(tokens);
  if (!verb.is({"update", "delete"})) return table;
  const auto is_clause = [](const SqlToken& token) { return token.is({"set", "where", "order", "limit"}); };
  const Tokens between(tokens.begin(), std::ranges::find_if(tokens, is_clause));
  const bool has_only_alias = between.empty() || (between.size() == 1 && is_name(between.front())) ||
                              (between.size() == 2 && between.front().is({"as"}));
  return has_only_alias ? table : "";
}

/// Whether the tokens are rows in parentheses, with commas between them and between their items.
bool are_literal_rows(Tokens tokens) {
  for (std::size_t index = 0; at(tokens, index).is_sign("("); index += 2) {
    do {
      index += at(tokens, index + 1).is_sign("-+") ? 2 : 1;
      const SqlToken item = at(tokens, index++);
      const bool is_number = item.kind == Kind::word && is_number_literal(item.text);
      if (item.kind != Kind::string && !is_number && !item.is({"null", "true", "false", "default"})) return false;
    } while (at(tokens, index).is_sign(","));
    if (!at(tokens, index).is_sign(")")) return false;
    if (index + 1 == tokens.size()) return true;
    if (!tokens[index + 1].is_sign(",")) return false;
  }
  return false;
}

/// The number of tokens of a list such as `(a, b)` at the start, or zero.
template <class IsItem>
std::size_t list_length(Tokens tokens, IsItem is_item) {
  for (std::size_t index = 0; at(tokens, index).is_sign(index == 0 ? "(" : ",") && is_item(at(tokens, index + 1));) {
    index += 2;
    if (at(tokens, index).is_sign(")")) return index + 1;
  }
  return 0;
}

/// `rest` is what follows the table's name in an INSERT.
void describe_plain_insert(Tokens rest, std::string_view sql, StatementShape& shape) {
  const Tokens columns = rest.first(list_length(rest, is_name));
  if (!at(rest, columns.size()).is({"values"})) return;
  const Tokens rows = rest.subspan(columns.size() + 1);
  const auto is_placeholder = [](const SqlToken& token) { return token.kind == Kind::placeholder; };
  shape.has_only_placeholders = !rows.empty() && list_length(rows, is_placeholder) == rows.size();
  if (shape.has_only_placeholders) {
    for (std::size_t index = 1; index < columns.size(); index += 2) shape.columns.emplace_back(columns[index].text);
  } else if (are_literal_rows(rows)) {
    shape.literal_rows_at = rows.front().text.data() - sql.data();
    for (std::size_t index = 0; !rows[index].is_sign(")"); ++index) {
      if (rows[index].is_sign("(,")) ++shape.literal_row_width;
    }
  }
}

}  // namespace

StatementShape StatementShape::of(std::string_view sql, Product product) {
  // A quote or comment that is not closed takes in the semicolon that is added here.
  const std::string closed = std::string(sql) + "\n;";
  const std::vector<SqlToken> tokens = tokenize_sql(closed, product);
  const std::vector<Tokens> statements = statements_of(tokens);
  if (statements.empty()) throw Error("there is no SQL to run: give it in the content, or in the processor's property");
  const bool is_complete = tokens.back().kind == Kind::semicolon && end_of(tokens.back()) == &closed.back() + 1;

  StatementShape shape{.length = sql.size()};
  shape.placeholders = std::ranges::count(tokens, Kind::placeholder, &SqlToken::kind);
  const Tokens first = statements.front();
  shape.is_insert = statements.size() == 1 && (first.front().is({"insert", "replace", "upsert"}) ||
                                               (first.front().is({"with"}) && has_word(first, {"insert"})));
  for (const Tokens statement : statements) {
    // The END of a trigger's body is no COMMIT.
    if (first.front().is({"create"}) && statement.front().is({"end"})) continue;
    shape.transaction = std::max(shape.transaction, transaction_of(statement, product));
    if (!changes_rows(statement)) {
      if (statement.front().is({"with", "select"})) shape.tables.emplace_back();
      continue;
    }
    Tokens rest = statement;
    shape.tables.push_back(take_table(rest));
    if (statements.size() > 1 || !is_complete) continue;
    shape.only_changes_rows = !has_word(rest, {"returning", "output"});
    if (statement.front().is({"insert"}) && at(statement, 1).is({"into"})) describe_plain_insert(rest, closed, shape);
  }
  // Oracle refuses a semicolon after a statement, and SQL Server insists on one after MERGE.
  if (statements.size() == 1 && is_complete && product != Product::sql_server && !first.front().is({"begin"})) {
    shape.length = end_of(first.back()) - closed.data();
  }
  return shape;
}

bool can_only_read(std::string_view sql, Product product) {
  const std::vector<SqlToken> tokens = tokenize_sql(sql, product);
  const std::vector<Tokens> statements = statements_of(tokens);
  return !statements.empty() && std::ranges::all_of(statements, [](Tokens statement) {
    return (statement.front().is({"select", "with", "values", "table", "show"}) || statement.front().is_sign("(")) &&
           !has_word(statement, {"insert", "update", "delete", "merge", "into", "exec", "execute", "drop", "truncate"});
  });
}

bool calls_functions(std::string_view sql, Product product) {
  const std::vector<SqlToken> tokens = tokenize_sql(sql, product);
  const auto is_call = [](const SqlToken& name, const SqlToken& next) {
    const bool is_sequence =
        name.text.size() > 7 && equals_ignoring_case(name.text.substr(name.text.size() - 7), "nextval");
    return is_sequence || (name.is({"next"}) && next.is({"value"})) ||
           (is_name(name) && next.is_sign("(") && !is_sql_keyword(name.text) &&
            !name.is({"count", "sum", "min", "max", "avg", "coalesce", "cast", "lower", "upper", "over", "now"}));
  };
  return std::ranges::adjacent_find(tokens, is_call) != tokens.end();
}

std::string_view read_sql_content(const FlowFile& flowfile, Step& step) {
  if (flowfile.size() > max_sql_size.bytes) {
    throw Error("the content has {}, and SQL may have at most {}: split it into several flowfiles",
                to_text(ByteSize{flowfile.size()}), to_text(max_sql_size));
  }
  std::string_view sql = step.read(flowfile);
  if (sql.starts_with("\xEF\xBB\xBF")) sql.remove_prefix(3);
  if (!is_valid_utf8(sql) || sql.find('\0') != std::string_view::npos) {
    throw Error("the content must be SQL in UTF-8, with no NUL character");
  }
  return sql;
}

}  // namespace sluice::sql_module
