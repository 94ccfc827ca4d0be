#include <algorithm>
#include <array>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

/// SQLite allows a function 127 arguments.
constexpr std::size_t max_operands = 100;
constexpr std::uint32_t max_precision = 38;

constexpr auto comparisons = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"=", "eq"}, {"<>", "ne"}, {"!=", "ne"}, {"<", "lt"}, {"<=", "le"}, {">", "gt"}, {">=", "ge"}});

records::Type boolean() { return {.kind = records::TypeKind::boolean}; }

std::string joined(std::size_t count, std::string_view separator) {
  std::string pattern;
  for (std::size_t index = 0; index < count; ++index) pattern.append(index > 0 ? separator : "").append("{}");
  return pattern;
}

/// `name` is null for an element, or for a member whose name is computed.
records::Type item_type(const records::Type& container, const std::string* name) {
  if (container.kind == records::TypeKind::array || container.kind == records::TypeKind::map)
    return container.items.front();
  if (container.kind != records::TypeKind::record || name == nullptr) return {};
  const std::vector<records::Field>& fields = container.record->fields();
  const std::optional<std::size_t> index = container.record->find(*name);
  if (!index) throw Error("there is no field {}; {}", quote(*name), suggest(*name, names_of(fields)));
  return fields[*index].type;
}

/// The name under which a record holds the field that has this name or alias.
std::string own_name(const records::Type& container, const std::string& name) {
  const std::optional<std::size_t> index = container.record ? container.record->find(name) : std::nullopt;
  return index ? container.record->fields()[*index].name : name;
}

}  // namespace

Term Translator::make(std::string_view pattern, const Terms& operands, records::Type type) {
  Term term{.type = std::move(type)};
  term.type.is_nullable = true;
  for (const Term& operand : operands) {
    const std::size_t place = pattern.find("{}");
    term.sql = bounded(std::move(term.sql.append(pattern.substr(0, place)).append(operand.sql)));
    pattern.remove_prefix(place + 2);
    if (term.ungrouped.empty()) term.ungrouped = operand.ungrouped;
  }
  term.sql += pattern;
  if (levels_.back().keys.contains(term.sql)) term.ungrouped.clear();
  return term;
}

Term Translator::apply(std::string_view operation, const Terms& operands, records::Type type) {
  return make(fmt::format("s_{}({})", operation, joined(operands.size(), ", ")), operands, std::move(type));
}

Term Translator::literal(const records::Value& value) {
  std::string buffer;
  const std::size_t index = parameters_.emplace(to_cell(value, buffer), parameters_.size()).first->second;
  return {fmt::format("?{}", index + 1), records::type_of(value)};
}

Term Translator::as_condition(const Term& term) {
  return term.is(records::TypeKind::boolean) ? term : apply("boolean", {term}, boolean());
}

Term Translator::as_text(const Term& term) {
  return term.is(records::TypeKind::string) && !term.has_typed_strings()
             ? term
             : apply("text", {term}, {.kind = records::TypeKind::string});
}

/// A boolean is an integer, which no collation sees. Beside a `True` it must be text too.
Term Translator::collated(const Term& term) {
  if (!term.mixes_booleans()) return make("({}) COLLATE by_value", {term}, term.type);
  return make("(CASE {} WHEN 1 THEN {} WHEN 0 THEN {} ELSE {} END) COLLATE by_value",
              {term, literal(records::Value::boolean(true)), literal(records::Value::boolean(false)), term}, term.type);
}

/// A column of mixed kinds is tested for equality with text as text.
Term Translator::comparison(std::string_view operation, Terms operands) {
  const auto is_mixed = [](const Term& term) {
    return term.compared_as() == records::TypeKind::choice || term.is(records::TypeKind::unknown);
  };
  const auto is_textual = [&](const Term& term) {
    return is_mixed(term) || term.compared_as() == records::TypeKind::string;
  };
  const bool is_ordering = operation.front() == 'l' || operation.front() == 'g';
  if (!is_ordering && std::ranges::all_of(operands, is_textual) && !std::ranges::all_of(operands, is_mixed)) {
    for (Term& operand : operands) {
      if (is_mixed(operand)) operand = apply("label", {operand}, {.kind = records::TypeKind::string});
    }
  }
  return apply(operation, operands, boolean());
}

records::Type Translator::number_type(const Term& one, const Term& other, bool is_product) {
  if (one.is_integer() && other.is_integer()) return {.kind = records::TypeKind::int64};
  const auto is_exact = [](const Term& term) { return term.is_integer() || term.is(records::TypeKind::decimal); };
  const std::uint32_t scale =
      is_product ? one.type.scale + other.type.scale : std::max(one.type.scale, other.type.scale);
  if (!is_exact(one) || !is_exact(other) || scale >= max_precision) return real_type();
  return {.kind = records::TypeKind::decimal, .precision = max_precision, .scale = scale};
}

Term Translator::arithmetic(std::string_view operation, const Term& one, const Term& other) {
  if (operation == "divide" && one.is_integer() && other.is_integer()) operation = "quotient";
  return apply(operation, {one, other},
               operation == "divide" ? real_type() : number_type(one, other, operation == "multiply"));
}

Terms Translator::list() {
  Terms terms{expression()};
  while (tokens_.accept(",")) terms.push_back(expression());
  return terms;
}

Term Translator::expression() { return connective(false); }

Term Translator::connective(bool is_and) {
  Terms parts;
  for (bool more = true; more; more = tokens_.accept(is_and ? "AND" : "OR")) {
    parts.push_back(is_and ? negation() : connective(true));
  }
  if (parts.size() == 1) return parts.front();
  for (Term& part : parts) part = as_condition(part);
  return make("(" + joined(parts.size(), is_and ? " AND " : " OR ") + ")", parts, boolean());
}

Term Translator::negation() {
  if (!tokens_.accept("NOT")) return predicate();
  const DepthGuard depth_guard(*this);
  return make("(NOT {})", {as_condition(negation())}, boolean());
}

Term Translator::predicate() {
  Term term = sum();
  const bool is_negated = tokens_.accept("NOT");
  if (tokens_.accept("IN")) {
    term = in_test(term);
  } else if (tokens_.accept("LIKE")) {
    term = like_test(term);
  } else if (tokens_.accept("BETWEEN")) {
    const Term low = comparison("ge", {term, sum()});
    tokens_.expect("AND");
    term = make("({} AND {})", {low, comparison("le", {term, sum()})}, boolean());
  } else if (is_negated) {
    tokens_.fail("IN, LIKE or BETWEEN");
  }
  if (is_negated) term = make("(NOT {})", {term}, boolean());
  for (const auto& [symbol, operation] : comparisons) {
    if (!tokens_.accept(symbol)) continue;
    term = comparison(operation, {term, sum()});
    break;
  }
  return tokens_.accept("IS") ? is_test(term) : term;
}

Term Translator::is_test(const Term& subject) {
  const bool is_negated = tokens_.accept("NOT");
  if (tokens_.accept("DISTINCT")) {
    tokens_.expect("FROM");
    return make(is_negated ? "{}" : "(NOT {})", {comparison("same", {subject, sum()})}, boolean());
  }
  const std::string start = is_negated ? "({} IS NOT " : "({} IS ";
  if (tokens_.accept("TRUE")) return make(start + "1)", {as_condition(subject)}, boolean());
  if (tokens_.accept("FALSE")) return make(start + "0)", {as_condition(subject)}, boolean());
  tokens_.expect("NULL");
  return make(start + "NULL)", {subject}, boolean());
}

Relation Translator::one_column() {
  Relation relation = query();
  tokens_.expect(")");
  if (relation.is_open) relation.columns.resize(1);
  if (relation.columns.size() != 1) throw Error("a query within an expression must have one column");
  return relation;
}

Term Translator::in_test(const Term& subject) {
  const DepthGuard depth_guard(*this);
  tokens_.expect("(");
  if (is_at_query()) {
    const Relation rows = one_column();
    const Term item{"c0", rows.columns.front().type};
    // SQLite looks the value up by the collation, so both sides must be of one kind.
    const auto alike = [&](const Term& term) {
      const auto either = [&](records::TypeKind kind) { return subject.is(kind) || item.is(kind); };
      if (either(records::TypeKind::date) || either(records::TypeKind::timestamp))
        return apply("timestamp", {term}, {});
      if (either(records::TypeKind::time)) return apply("time", {term}, {});
      const bool are_booleans =
          subject.compared_as() == records::TypeKind::boolean && item.compared_as() == records::TypeKind::boolean;
      if (either(records::TypeKind::boolean) || are_booleans) return as_condition(term);
      // A column of codes such as 01234 may be looked up among any text.
      const auto needs_number = [](const Term& one, const Term& other) {
        return one.is_number() && (!one.has_typed_strings() || other.is_number());
      };
      return needs_number(subject, item) || needs_number(item, subject) ? apply("number", {term}, {}) : as_text(term);
    };
    return make("({} COLLATE by_value IN (SELECT {} FROM ({})))", {alike(subject), alike(item), {rows.sql}}, boolean());
  }
  const Terms items = list();
  tokens_.expect(")");
  Terms tests;
  for (std::span<const Term> rest = items; !rest.empty(); rest = rest.subspan(std::min(max_operands, rest.size()))) {
    Terms operands{subject};
    std::ranges::copy(rest.first(std::min(max_operands, rest.size())), std::back_inserter(operands));
    tests.push_back(comparison("among", std::move(operands)));
  }
  return make("(" + joined(tests.size(), " OR ") + ")", tests, boolean());
}

Term Translator::like_test(const Term& subject) {
  Terms operands{as_text(subject), as_text(sum())};
  if (!tokens_.accept("ESCAPE")) return make("({} LIKE {})", operands, boolean());
  operands.push_back(as_text(sum()));
  return make("({} LIKE {} ESCAPE {})", operands, boolean());
}

/// Consecutive additions become one call, since SQLite limits how deep calls may nest.
Term Translator::sum() {
  Terms addends{product()};
  records::Type type = addends.front().type;
  while (tokens_.is_at_any({"+", "-"})) {
    const bool is_minus = tokens_.take().text == "-";
    const Term next = product();
    if (addends.size() == max_operands) addends = {apply("add", addends, type)};
    type = number_type({.type = type}, next);
    addends.push_back(is_minus ? apply("negate", {next}, next.type) : next);
  }
  return addends.size() == 1 ? addends.front() : apply("add", addends, type);
}

Term Translator::product() {
  Term term = operand();
  while (tokens_.is_at_any({"*", "/", "%", "||"})) {
    if (tokens_.is_at("||")) {
      Terms parts{term};
      while (tokens_.accept("||")) parts.push_back(operand());
      term = function("CONCAT", std::move(parts));
    } else if (tokens_.accept("*")) {
      term = arithmetic("multiply", term, operand());
    } else {
      const bool is_division = tokens_.take().text == "/";
      term = arithmetic(is_division ? "divide" : "mod", term, operand());
    }
  }
  return term;
}

Term Translator::operand() {
  const DepthGuard depth_guard(*this);
  if (tokens_.is_at_any({"-", "+"})) {
    const bool is_minus = tokens_.take().text == "-";
    const Term term = operand();
    return apply(is_minus ? "negate" : "number", {term}, number_type(term, term));
  }
  Term term = primary();
  while (tokens_.is_at_any({"[", "."})) {
    if (tokens_.take().text == ".") {
      const std::string name = tokens_.name();
      term = apply("item", {term, literal(records::Value::string(own_name(term.type, name)))},
                   item_type(term.type, &name));
      term.name = name;
      continue;
    }
    const Token& key = tokens_.peek();
    const bool is_name = key.kind == Token::Kind::string && tokens_.is_at("]", 1);
    const bool is_alias = is_name && !key.is_parameter && own_name(term.type, key.text) != key.text;
    Term place = expression();
    if (is_alias) place = literal(records::Value::string(own_name(term.type, key.text)));
    term = apply("item", {term, place}, item_type(term.type, is_name ? &key.text : nullptr));
    tokens_.expect("]");
  }
  return term;
}

Term Translator::primary() {
  const Token::Kind kind = tokens_.peek().kind;
  if (kind == Token::Kind::string) return literal(records::Value::string(tokens_.take().text));
  if (kind == Token::Kind::number) {
    records::Arena arena;
    const std::string& text = tokens_.take().text;
    Term term = literal(as_number(records::Value::string(text), arena));
    if (term.is_integer() && text.find_first_of(".eE") != std::string::npos) term.type = real_type();
    return term;
  }
  if (tokens_.accept("NULL")) return {"NULL"};
  // Not a bare digit, which GROUP BY and ORDER BY would take for a column's number.
  if (tokens_.accept("TRUE")) return {"(1 = 1)", boolean()};
  if (tokens_.accept("FALSE")) return {"(1 = 0)", boolean()};
  if (tokens_.accept("CASE")) return case_term();
  if (tokens_.accept("(")) {
    if (is_at_query()) {
      const Relation rows = one_column();
      return make("(SELECT s_only(c0) FROM ({}))", {{rows.sql}}, rows.columns.front().type);
    }
    Term term = expression();
    tokens_.expect(")");
    return term;
  }
  const records::Value now = records::Value::temporal(records::Kind::timestamp, inputs_.now);
  if (tokens_.accept("CURRENT_TIMESTAMP") || tokens_.accept("LOCALTIMESTAMP")) return literal(now);
  if (tokens_.accept("CURRENT_DATE")) return literal(records::as_temporal(records::Kind::date, now));
  if (tokens_.accept("CURRENT_TIME") || tokens_.accept("LOCALTIME"))
    return literal(records::as_temporal(records::Kind::time, now));
  for (const auto& [word, type] :
       {std::pair{"date", records::TypeKind::date}, std::pair{"time", records::TypeKind::time},
        std::pair{"timestamp", records::TypeKind::timestamp}}) {
    if (tokens_.peek(1).kind == Token::Kind::string && tokens_.accept(word)) return apply(word, {primary()}, {type});
  }
  if (!tokens_.is_at_name()) tokens_.fail("a value");
  return kind == Token::Kind::word && tokens_.is_at("(", 1) ? call() : column();
}

Term Translator::case_term() {
  const std::optional<Term> subject = tokens_.is_at("WHEN") ? std::nullopt : std::optional(expression());
  std::string pattern = "CASE";
  Terms parts;
  records::Type type;
  if (!tokens_.is_at("WHEN")) tokens_.fail("WHEN");
  while (tokens_.accept("WHEN")) {
    parts.push_back(subject ? comparison("eq", {*subject, expression()}) : condition());
    tokens_.expect("THEN");
    type = records::merge(type, parts.emplace_back(expression()).type);
    pattern += " WHEN {} THEN {}";
  }
  if (tokens_.accept("ELSE")) {
    type = records::merge(type, parts.emplace_back(expression()).type);
    pattern += " ELSE {}";
  }
  tokens_.expect("END");
  return make(pattern + " END", parts, std::move(type));
}

}  // namespace sluice::query_module::sql
