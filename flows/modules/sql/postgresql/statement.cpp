#include <utility>

#include <sluice/flows/modules/sql/postgresql/statement.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using Kind = SqlToken::Kind;

constexpr int max_parameters = 65'535;

/// Follows one statement, token by token.
class Outline {
 public:
  void add(const SqlToken& token) {
    if (token.is_sign("(")) {
      callers_.push_back(previous_);
    } else if (token.is_sign(")") && !callers_.empty()) {
      callers_.pop_back();
    } else if (callers_.empty()) {
      const bool ends_with_clause =
          verb_.is({"with"}) && previous_.is_sign(")") && token.is({"select", "insert", "update", "delete"});
      if (is_empty() || ends_with_clause) verb_ = token;
      has_returning_ = has_returning_ || token.is({"returning"});
      has_body_ = has_body_ || (token.is({"atomic"}) && previous_.is({"begin"}));
    }
    previous_ = token;
  }

  bool is_empty() const { return previous_.kind == Kind::none; }
  /// Not within a rule's actions, nor after the start of a function's body.
  bool can_end() const { return callers_.empty() && !has_body_; }
  bool lacks_returning() const { return verb_.is({"insert", "update", "delete"}) && !has_returning_; }

  /// Whether a parameter that comes now, before `next`, is where any type will do. The server then cannot choose one.
  bool takes_any_type(const SqlToken& next) const {
    if (next.is({"is"})) return previous_.is_sign("(") || previous_.is({"and", "or", "not", "when", "where", "select"});
    return previous_.is_sign("(,") && next.is_sign("),") && !callers_.empty() &&
           callers_.back().is({"concat", "concat_ws", "format", "json_build_array", "json_build_object",
                               "jsonb_build_array", "jsonb_build_object", "to_json", "to_jsonb"});
  }

 private:
  std::vector<SqlToken> callers_;  ///< the token before each open parenthesis
  SqlToken previous_;
  SqlToken verb_;
  bool has_returning_ = false;
  bool has_body_ = false;
};

/// The spaces keep it from becoming a part of a word, as in `LIMIT?`.
std::string placeholder(int number, const Column& column) {
  if (is_money(column)) return fmt::format("(${}::money{})", number, column.type == SqlType::array ? "[]" : "");
  return fmt::format(" ${} ", number);
}

}  // namespace

Statements::Statements(std::string_view sql, std::vector<Column> columns, const Settings& settings, Keys keys)
    : columns_(std::move(columns)), lengths_(columns_.size()), pointers_(columns_.size()), texts_(columns_.size()) {
  if (sql.find('\0') != std::string_view::npos) throw Refusal("the SQL has a NUL character; remove it", "22021");
  for (const Column& column : columns_) {
    types_.push_back(parameter_type(column, settings));
    formats_.push_back(is_binary(column.type) ? 1 : 0);
  }
  // A long script needs no copy of its tokens.
  if (columns_.empty() && keys == Keys::not_wanted && sql.find("??") == std::string_view::npos) {
    statements_.push_back({std::string(sql)});
    return;
  }

  Statement statement;
  Outline outline;
  std::size_t parameters = 0;
  const auto end_statement = [&] {
    if (keys == Keys::returned && outline.lacks_returning()) statement.sql += " RETURNING *";
    if (!outline.is_empty()) statements_.push_back(std::move(statement));
    statement = {.first_parameter = parameters};
    outline = {};
  };
  const std::vector<SqlToken> tokens = tokenize_sql(sql, Product::postgresql);
  std::string_view::iterator copied = sql.begin();
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    statement.sql.append(copied, token.text.begin());
    if (token.is_sign("?")) ++at;  // the first of `??`
    copied = tokens[at].text.end();
    if (token.kind == Kind::semicolon && outline.can_end()) {
      end_statement();
      continue;
    }
    if (token.kind != Kind::placeholder || columns_.empty()) {
      statement.sql += token.text;
    } else if (const std::size_t index = parameters++; index < columns_.size()) {
      if (types_[index] == 0 && at + 1 < tokens.size() && outline.takes_any_type(tokens[at + 1])) {
        types_[index] = text_oid;
      }
      if (statement.parameter_count == max_parameters) {
        throw Refusal(fmt::format("PostgreSQL takes at most {} parameters in a statement", max_parameters), "54000");
      }
      statement.sql += placeholder(++statement.parameter_count, columns_[index]);
    }
    outline.add(token);
  }
  end_statement();
  if (parameters != columns_.size()) {
    throw Refusal(fmt::format("the SQL has {} of `?`, but {} values are given", parameters, columns_.size()), "07001");
  }
  if (statements_.empty()) statements_.emplace_back();
}

void Statements::run(Session& session, std::span<const records::Value> values) {
  bind(values);
  if (columns_.empty()) {
    std::string text;
    for (const Statement& statement : statements_) text += (text.empty() ? "" : ";") + statement.sql;
    session.start_command();
    session.sent(PQsendQuery(session.connection(), text.c_str()));
    return;
  }
  // Like those of one text, the statements of one pipeline commit together.
  if (statements_.size() > 1) {
    session.start_pipeline();
  } else {
    session.start_command(error_places());
  }
  send_each(session);
}

void Statements::start_pipeline(Session& session) {
  session.start_pipeline(error_places());
  if (statements_.size() > 1) return;
  // Without a name, it need not be freed, and suits PgBouncer.
  const Statement& only = statements_.front();
  session.sent(PQsendPrepare(session.connection(), "", only.sql.c_str(), only.parameter_count, types_.data()));
}

std::size_t Statements::add(Session& session, std::span<const records::Value> values) {
  constexpr std::size_t message_bytes = 32;
  std::size_t bytes = bind(values) + message_bytes;
  if (statements_.size() > 1) {
    send_each(session);
    for (const Statement& statement : statements_) bytes += statement.sql.size();
  } else {
    session.sent(PQsendQueryPrepared(session.connection(), "", statements_.front().parameter_count, pointers_.data(),
                                     lengths_.data(), formats_.data(), 0));
  }
  return bytes;
}

std::size_t Statements::bind(std::span<const records::Value> values) {
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    bytes += sizeof(std::int32_t);
    pointers_[index] = nullptr;
    if (values[index].is_null()) continue;
    std::string& text = texts_[index];
    text = to_server_text(values[index], columns_[index], buffer_);
    if (formats_[index] == 0 && text.find('\0') != std::string::npos) refuse_nul(columns_[index]);
    pointers_[index] = text.c_str();
    lengths_[index] = static_cast<int>(text.size());
    bytes += text.size();
  }
  return bytes;
}

void Statements::send_each(Session& session) {
  for (const auto& [sql, first, count] : statements_) {
    session.sent(PQsendQueryParams(session.connection(), sql.c_str(), count, types_.data() + first,
                                   pointers_.data() + first, lengths_.data() + first, formats_.data() + first, 0));
  }
}

ErrorPlaces Statements::error_places() const {
  ErrorPlaces places;
  if (statements_.size() > 1) return places;
  for (const Column& column : columns_) places.parameter_names.push_back(column.name);
  return places;
}

}  // namespace sluice::sql_module::postgresql
