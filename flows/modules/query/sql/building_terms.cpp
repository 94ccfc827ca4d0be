// Builds terms from other terms: their SQL, their types, and the nodes with which a scan computes them.

#include <algorithm>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/translator.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::uint32_t max_precision = 38;
constexpr std::size_t max_sql_bytes = mebibytes(4).bytes;
constexpr std::size_t max_built_bytes = 32 * max_sql_bytes;
constexpr std::size_t max_node_depth = 200;

std::string filled(std::string_view pattern, const Terms& operands, const std::string& (*text_of)(const Term&)) {
  std::string sql;
  for (const Term& operand : operands) {
    const std::size_t place = pattern.find("{}");
    sql.append(pattern.substr(0, place)).append(text_of(operand));
    pattern.remove_prefix(place + 2);
  }
  return sql.append(pattern);
}

/// Computes a node of literals now, and not for each record. Texts are left, since they can grow very large.
NodePtr folded(NodePtr node, const records::Type& type, const records::ValueFormats* formats) {
  const auto is_literal = [](const NodePtr& operand) { return operand->kind == Node::Kind::literal; };
  const Term typed{.type = type};
  if (!(typed.is_number() || typed.is_temporal()) || !std::ranges::all_of(node->operands, is_literal)) return node;
  static const records::Schema no_fields({});
  static const records::ValueFormats no_formats;
  try {
    return Node::of_literal(Evaluator(no_fields, formats != nullptr ? *formats : no_formats).evaluate(*node));
  } catch (const Error&) {
    return node;  // it fails only if a record gets to it
  }
}

}  // namespace

std::string Translator::bounded(std::string sql) {
  if (sql.size() > max_sql_bytes) throw Error("the query is too long");
  return sql;
}

std::string Translator::places(std::size_t count, std::string_view separator) {
  std::string pattern;
  for (std::size_t index = 0; index < count; ++index) pattern.append(index > 0 ? separator : "").append("{}");
  return pattern;
}

Term Translator::make(std::string_view pattern, const Terms& operands, records::Type type) {
  Term term{.type = std::move(type), .first_source = SIZE_MAX, .last_source = 0};
  term.type.is_nullable = true;
  bool reads_keys = false;
  for (const Term& operand : operands) {
    built_bytes_ += operand.sql.size() + operand.table_sql.size();
    if (term.ungrouped.empty()) term.ungrouped = operand.ungrouped;
    term.first_source = std::min(term.first_source, operand.first_source);
    term.last_source = std::max(term.last_source, operand.last_source);
    reads_keys = reads_keys || !operand.table_sql.empty();
  }
  if (built_bytes_ > max_built_bytes) throw Error("the query is too long");
  term.sql = bounded(filled(pattern, operands, [](const Term& it) -> const std::string& { return it.sql; }));
  if (reads_keys)
    term.table_sql = filled(pattern, operands, [](const Term& it) -> const std::string& { return it.identity(); });
  return term;
}

Term Translator::make_node(std::string_view pattern, const Terms& operands, records::Type type, Node::Kind kind,
                           const Operation* operation) {
  Term term = make(pattern, operands, std::move(type));
  if (std::ranges::all_of(operands, [](const Term& operand) { return operand.node != nullptr; })) {
    const auto node = std::make_shared<Node>();
    node->kind = kind;
    node->operation = operation;
    for (const Term& operand : operands) {
      node->operands.push_back(operand.node);
      node->depth = std::max(node->depth, operand.node->depth + 1);
    }
    if (node->depth > max_node_depth) throw Error("an expression nests more than {} deep", max_node_depth);
    term.node = folded(node, term.type, inputs_.formats);
  }
  return from_groups(std::move(term), levels_.back());
}

Term Translator::apply(std::string_view operation, const Terms& operands, records::Type type) {
  return make_node(fmt::format("s_{}({})", operation, places(operands.size())), operands, std::move(type),
                   Node::Kind::call, &operation_named(operation));
}

std::string Translator::parameter(std::string_view cell) {
  return fmt::format("?{}", parameters_.emplace(cell, parameters_.size()).first->second + 1);
}

Term Translator::literal(const records::Value& value) {
  Term term{.sql = "NULL", .node = Node::of_literal(value), .first_source = SIZE_MAX, .last_source = 0};
  if (value.is_null()) return term;
  term.type = records::type_of(value);
  std::string buffer;
  // A boolean is no bare digit, which GROUP BY and ORDER BY would take for a column's number.
  const bool is_boolean = value.kind() == records::Kind::boolean;
  term.sql = is_boolean ? fmt::format("(1 = {:d})", value.is_true()) : parameter(to_cell(value, buffer));
  return term;
}

Term Translator::connected(const Terms& conditions, bool is_and) {
  Term term = make_node("(" + places(conditions.size(), is_and ? " AND " : " OR ") + ")", conditions,
                        {records::TypeKind::boolean}, is_and ? Node::Kind::all : Node::Kind::any);
  if (is_and) term.conjuncts = std::make_shared<Terms>(conditions);
  return term;
}

Term Translator::negated(const Term& condition) {
  return make_node("(NOT {})", {condition}, {records::TypeKind::boolean}, Node::Kind::call, &operation_named("not"));
}

Term Translator::is_null(const Term& term) {
  return make_node("({} IS NULL)", {term}, {records::TypeKind::boolean}, Node::Kind::call, &operation_named("is_null"));
}

Term Translator::chosen(const Terms& parts, records::Type type) {
  std::string pattern = "CASE";
  for (std::size_t count = 0; count < parts.size() / 2; ++count) pattern += " WHEN {} THEN {}";
  pattern += parts.size() % 2 == 1 ? " ELSE {} END" : " END";
  return make_node(pattern, parts, std::move(type), Node::Kind::choose);
}

Term Translator::as_condition(const Term& term) {
  return term.is(records::TypeKind::boolean) ? term : apply("boolean", {term}, {records::TypeKind::boolean});
}

Term Translator::as_text(const Term& term) {
  return term.is(records::TypeKind::string) && !term.has_typed_strings()
             ? term
             : apply("text", {term}, {.kind = records::TypeKind::string});
}

/// A boolean is an integer, which no collation sees. Beside a `True` it must be text too.
Term Translator::collated(const Term& term) {
  if (!term.mixes_booleans()) return make("({}) COLLATE by_value", {term}, term.type);
  std::string buffer;
  const auto as_cell = [&](bool truth) { return Term{parameter(to_cell(records::Value::boolean(truth), buffer))}; };
  return make("(CASE {} WHEN 1 THEN {} WHEN 0 THEN {} ELSE {} END) COLLATE by_value",
              {term, as_cell(true), as_cell(false), term}, term.type);
}

std::string Translator::sort_sql(const Term& term) {
  const bool is_field = term.node && term.node->kind == Node::Kind::field;
  const bool is_plain_text = is_field && term.is(records::TypeKind::string) && !term.has_typed_strings();
  return is_plain_text ? fmt::format("({}) COLLATE BINARY", term.sql) : collated(term).sql;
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
  Term term = apply(operation, operands, {records::TypeKind::boolean});
  if (operation == "eq") term.equal_sides = std::make_shared<Terms>(std::move(operands));
  return term;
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
  Term term = apply(operation, {one, other},
                    operation == "divide" ? real_type() : number_type(one, other, operation == "multiply"));
  if (other.interval == Interval::none) term.interval = one.interval;
  if (one.interval == Interval::none && operation == "multiply") term.interval = other.interval;
  return term;
}

}  // namespace sluice::query_module::sql
