#include <algorithm>
#include <array>

#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

/// SQLite allows a function 127 arguments.
constexpr std::size_t max_operands = 100;

constexpr auto comparisons = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"=", "eq"}, {"<>", "ne"}, {"!=", "ne"}, {"<", "lt"}, {"<=", "le"}, {">", "gt"}, {">=", "ge"}});

records::Type boolean() { return {.kind = records::TypeKind::boolean}; }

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
  return connected(parts, is_and);
}

Term Translator::negation() {
  if (!tokens_.accept("NOT")) return predicate();
  const DepthGuard depth_guard(*this);
  return negated(as_condition(negation()));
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
    term = connected({low, comparison("le", {term, sum()})}, true);
  } else if (is_negated) {
    tokens_.fail("IN, LIKE or BETWEEN");
  }
  if (is_negated) term = negated(term);
  for (const auto& [symbol, operation] : comparisons) {
    if (!tokens_.accept(symbol)) continue;
    term = comparison(operation, {term, sum()});
    break;
  }
  return tokens_.accept("IS") ? is_test(term) : term;
}

Term Translator::is_test(const Term& subject) {
  const bool is_negated = tokens_.accept("NOT");
  const auto answer = [&](const Term& test, bool negates) { return negates ? negated(test) : test; };
  if (tokens_.accept("DISTINCT")) {
    tokens_.expect("FROM");
    return answer(comparison("same", {subject, sum()}), !is_negated);
  }
  if (tokens_.is_at_any({"TRUE", "FALSE"})) {
    const Term tested = answer(as_condition(subject), tokens_.take_capitals() == "FALSE");
    return answer(make_node("({} IS 1)", {tested}, boolean(), Node::Kind::call, &operation_named("is_true")),
                  is_negated);
  }
  tokens_.expect("NULL");
  return answer(is_null(subject), is_negated);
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
  return connected(tests, false);
}

Term Translator::like_test(const Term& subject) {
  Terms operands{as_text(subject), as_text(sum())};
  if (tokens_.accept("ESCAPE")) operands.push_back(as_text(sum()));
  return apply("like", operands, boolean());
}

/// Consecutive additions become one call, since SQLite limits how deep calls may nest.
Term Translator::sum() {
  Terms addends{product()};
  records::Type type = addends.front().type;
  std::shared_ptr<const Terms> subtracted;
  const auto total = [&] { return addends.size() == 1 ? addends.front() : apply("add", addends, type); };
  while (tokens_.is_at_any({"+", "-"})) {
    const bool is_minus = tokens_.take().text == "-";
    Term next = product();
    const Interval interval = next.interval;
    const records::Type sum_type = number_type({.type = type}, next);
    subtracted = is_minus && addends.size() == 1 ? std::make_shared<Terms>(Terms{addends.front(), next}) : nullptr;
    if (is_minus) next = apply("negate", {next}, next.type);
    next.interval = interval;
    if (interval != Interval::none || addends.front().interval != Interval::none) {
      addends = {shifted(total(), next)};
      type = addends.front().type;
      continue;
    }
    if (addends.size() == max_operands) addends = {total()};
    type = sum_type;
    addends.push_back(std::move(next));
  }
  Term result = total();
  if (addends.size() > 1) result.subtracted = subtracted;
  return result;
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
    Term result = is_minus ? apply("negate", {term}, number_type(term, term)) : numeric(term);
    result.interval = term.interval;
    return result;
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
  if (tokens_.accept("NULL")) return literal({});
  if (tokens_.is_at_any({"TRUE", "FALSE"}))
    return literal(records::Value::boolean(equals_ignoring_case(tokens_.take().text, "TRUE")));
  if (is_at_interval()) return interval();
  if (tokens_.is_at("[", 1) && tokens_.accept("ARRAY")) {
    tokens_.take();
    const Terms elements = list();
    tokens_.expect("]");
    records::Type type;
    for (const Term& element : elements) type = records::merge(type, element.type);
    return apply("array", elements, {.kind = records::TypeKind::array, .items = {type}});
  }
  if (tokens_.accept("CASE")) return case_term();
  if (tokens_.accept("(")) {
    if (is_at_query()) {
      const Relation rows = one_column();
      return make("(SELECT s_only(c0) FROM ({}))", {{rows.sql}}, rows.columns.front().type);
    }
    Term term = expression();
    tokens_.expect(")");
    return as_interval(std::move(term));
  }
  reads_clock_ = reads_clock_ || tokens_.is_at_any({"CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_DATE",
                                                    "CURRENT_TIME", "LOCALTIME"});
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
  Terms parts;
  records::Type type;
  if (!tokens_.is_at("WHEN")) tokens_.fail("WHEN");
  while (tokens_.accept("WHEN")) {
    parts.push_back(subject ? comparison("eq", {*subject, expression()}) : condition());
    tokens_.expect("THEN");
    type = records::merge(type, parts.emplace_back(expression()).type);
  }
  if (tokens_.accept("ELSE")) {
    type = records::merge(type, parts.emplace_back(expression()).type);
  }
  tokens_.expect("END");
  return chosen(parts, std::move(type));
}

}  // namespace sluice::query_module::sql
