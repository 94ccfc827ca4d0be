#include <algorithm>
#include <array>
#include <mutex>

#include <sluice/flows/modules/sql/statement/statement_template.hpp>
#include <sluice/flows/modules/sql/statement/template_values.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = TemplateSegment::Kind;

/// How an expression escapes quotes by itself, as `${name:replace("'", "''")}` does. NiFi flows must, and a value that
/// is bound or quoted again would keep those escapes.
enum class OwnEscapes : std::uint8_t { none, doubled_quotes, backslash_quotes, backslash_all };

OwnEscapes find_own_escapes(const Expression& expression) {
  if (expression.sole_attribute()) return OwnEscapes::none;
  const std::vector<std::string> names = expression.needed_attributes();
  std::vector<Variable> samples;
  samples.reserve(names.size());
  for (const std::string& name : names) samples.push_back({name, "1'2\\3"});
  if (samples.empty()) return OwnEscapes::none;
  Scope scope;
  scope.variables = samples;
  try {
    const std::string text = expression.text(scope);
    if (text.find("1''2") != std::string::npos) return OwnEscapes::doubled_quotes;
    if (text.find(R"(1\'2\\3)") != std::string::npos) return OwnEscapes::backslash_all;
    return text.find(R"(1\'2)") != std::string::npos ? OwnEscapes::backslash_quotes : OwnEscapes::none;
  } catch (const Error&) {
    return OwnEscapes::none;
  }
}

std::string_view remove_own_escapes(std::string_view text, OwnEscapes escapes, std::string& buffer) {
  if (escapes == OwnEscapes::none) return text;
  const char escape = escapes == OwnEscapes::doubled_quotes ? '\'' : '\\';
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (text[at] == escape && (next == '\'' || (next == '\\' && escapes == OwnEscapes::backslash_all))) ++at;
    plain += text[at];
  }
  buffer = std::move(plain);
  return buffer;
}

/// Whether the expression gives that value without any flowfile, as one that reads the environment does.
bool is_authors_text(const Expression& expression, std::string_view value) {
  try {
    return !value.empty() && expression.text({}) == value;
  } catch (const Error&) {
    return false;
  }
}

/// The type with which a parameter means just what the number does as a literal, if there is one.
std::optional<SqlType> number_type(const TemplateSegment& word, std::string_view text, Product product) {
  const std::optional<records::PlainNumber> number = records::PlainNumber::parse(text);
  if (!number) return std::nullopt;
  if (number->fraction_digits == 0 && number->whole_digits <= 18) return SqlType::bigint;
  return word.is_row_item && product != Product::sqlite ? std::optional(SqlType::numeric) : std::nullopt;
}

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n;") == std::string_view::npos; }

}  // namespace

struct StatementTemplate::Analysis {
  std::vector<std::string> texts{""};  ///< before, between and after the expressions
  std::vector<Expression> expressions;
  std::vector<OwnEscapes> own_escapes;
  bool is_sole_expression = false;

  static constexpr std::size_t product_count = static_cast<std::size_t>(Product::other) + 1;
  mutable std::array<std::once_flag, product_count> is_planned;
  mutable std::array<std::vector<TemplateSegment>, product_count> plans;

  void add(const Expression& piece) {
    if (const std::optional<std::string_view> text = piece.constant()) {
      texts.back() += *text;
    } else {
      expressions.push_back(piece);
      own_escapes.push_back(find_own_escapes(piece));
      texts.emplace_back();
    }
  }

  const std::vector<TemplateSegment>& plan(Product product) const {
    const auto index = static_cast<std::size_t>(product);
    std::call_once(is_planned[index], [&] { plans[index] = plan_template(texts, product); });
    return plans[index];
  }

  bool is_verbatim(const Scope& scope) const {
    return expressions.empty() || is_sole_expression || (scope.flowfile == nullptr && scope.variables.empty());
  }

  void fill(const Scope& scope, Product product, BoundStatement& out, std::span<const Parameter> arguments,
            bool binds) const {
    out.sql.clear();
    out.parameters.clear();
    out.arena.clear();
    thread_local std::string buffer;
    if (is_verbatim(scope)) {
      for (std::size_t index = 0; index < texts.size(); ++index) {
        out.sql += texts[index];
        if (index < expressions.size()) out.sql += expressions[index].text(scope, buffer);
      }
      out.parameters.assign(arguments.begin(), arguments.end());
      return;
    }

    thread_local std::vector<std::string_view> values;
    std::size_t placeholders = 0;
    for (const TemplateSegment& segment : plan(product)) {
      if (segment.expression_count() == 0) {
        out.sql += segment.texts.front();
        if (segment.kind == Kind::argument && placeholders++ < arguments.size()) {
          out.parameters.push_back(arguments[placeholders - 1]);
        }
        continue;
      }
      values.clear();
      for (std::size_t index = segment.first_expression; values.size() < segment.expression_count(); ++index) {
        std::string_view value = expressions[index].text(scope, buffer);
        if (segment.kind == Kind::string) value = remove_own_escapes(value, own_escapes[index], buffer);
        if (!is_valid_utf8(value)) throw Error("the value of expression {} in the SQL is not valid UTF-8", index + 1);
        values.push_back(out.arena.keep(value));
      }
      if (binds && segment.takes_parameter && add_parameter(segment, values, product, out, buffer)) continue;
      const std::string_view problem = append_segment(segment, values, product, out.sql);
      if (!problem.empty()) append_authors_text(segment, values, problem, out.sql);
    }
    if (binds && placeholders != arguments.size()) {
      throw Error("the SQL has {} of `?`, and there are {} arguments: give each its sql.args.N.type, and no others",
                  placeholders, arguments.size());
    }
  }

  static bool add_parameter(const TemplateSegment& segment, std::span<const std::string_view> values, Product product,
                            BoundStatement& out, std::string& buffer) {
    if (segment.kind == Kind::word) {
      const std::optional<SqlType> type = number_type(segment, values.front(), product);
      if (!type) return false;
      out.parameters.push_back({records::Value::number(values.front()), *type});
    } else {
      buffer.clear();
      interleave(segment.unescaped_texts, values, buffer);
      out.parameters.push_back({records::Value::string(out.arena.keep(buffer))});
    }
    out.sql += '?';
    return true;
  }

  /// For values that cannot stand in the segment. Throws Error unless no flowfile has had a say in them.
  void append_authors_text(const TemplateSegment& segment, std::span<const std::string_view> values,
                           std::string_view problem, std::string& sql) const {
    std::string whole;
    interleave(segment.texts, values, whole);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::size_t number = segment.first_expression + index;
      if (segment.kind != Kind::string && is_authors_text(expressions[number], values[index])) continue;
      const std::optional<std::string_view> attribute = expressions[number].sole_attribute();
      throw Error("{} cannot stand in the SQL at {}: {}", quote(whole),
                  attribute ? fmt::format("${{{}}}", *attribute) : fmt::format("expression {}", number + 1), problem);
    }
    sql += whole;
  }
};

StatementTemplate::StatementTemplate() : analysis_(std::make_shared<Analysis>()) {}

StatementTemplate::StatementTemplate(const Expression& source, SoleExpression sole) {
  auto analysis = std::make_shared<Analysis>();
  for (const Expression& piece : source.pieces()) analysis->add(piece);
  analysis->is_sole_expression = sole == SoleExpression::sql && analysis->expressions.size() == 1 &&
                                 std::ranges::all_of(analysis->texts, is_blank);
  analysis_ = std::move(analysis);
}

std::vector<StatementTemplate> StatementTemplate::list(const Expression& source) {
  if (StatementTemplate whole(source); whole.is_sole_expression()) return {whole};
  std::vector<StatementTemplate> statements;
  auto analysis = std::make_shared<Analysis>();
  const auto end_statement = [&] {
    const bool is_empty = analysis->expressions.empty() && is_blank(analysis->texts.front());
    if (!is_empty) statements.push_back(StatementTemplate(analysis));
    analysis = std::make_shared<Analysis>();
  };
  for (const Expression& piece : source.pieces()) {
    if (!piece.constant()) {
      analysis->add(piece);
      continue;
    }
    const std::vector<std::string> parts = split_statement_list(*piece.constant());
    for (const std::string& part : parts) {
      if (&part != &parts.front()) end_statement();
      analysis->texts.back() += part;
    }
  }
  end_statement();
  return statements;
}

void StatementTemplate::bind(const Scope& scope, Product product, BoundStatement& out,
                             std::span<const Parameter> arguments) const {
  analysis_->fill(scope, product, out, arguments, true);
}

std::string StatementTemplate::text(const Scope& scope, Product product) const {
  BoundStatement statement;
  analysis_->fill(scope, product, statement, {}, false);
  return std::move(statement.sql);
}

std::optional<std::string_view> StatementTemplate::constant() const {
  if (!analysis_->expressions.empty()) return std::nullopt;
  return analysis_->texts.front();
}

bool StatementTemplate::is_sole_expression() const { return analysis_->is_sole_expression; }

std::vector<std::string> split_statement_list(std::string_view text) {
  std::vector<std::string> parts(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ';') {
      parts.emplace_back();
    } else {
      if (text.substr(at).starts_with("\\;")) ++at;
      parts.back() += text[at];
    }
  }
  return parts;
}

std::string quote_string(std::string_view text, Product product) {
  const TemplateSegment string{.kind = Kind::string,
                               .texts = {"", ""},
                               .prefix = product == Product::sql_server && !is_ascii(text) ? "N" : "",
                               .has_escapes = product == Product::mysql,
                               .takes_expression = true};
  std::string sql;
  const std::string_view problem = append_segment(string, {&text, 1}, product, sql);
  if (!problem.empty()) throw Error("{} cannot be written in SQL: {}", quote(text), problem);
  return std::string(trim(sql));
}

}  // namespace sluice::sql_module
