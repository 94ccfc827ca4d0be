#include <algorithm>
#include <array>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using enum records::TypeKind;

/// SQLite allows a function 127 arguments.
constexpr std::size_t any_number = 100;

struct Function {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  std::string_view operation;  ///< empty if Translator::function() has a rule
  records::TypeKind result;    ///< `decimal` stands for that of the first argument, as a number
};

constexpr auto functions = std::to_array<Function>({
    {"ABS", 1, 1, "abs", decimal},
    {"CARDINALITY", 1, 1, "cardinality", int32},
    {"CEIL", 1, 1, "ceil", decimal},
    {"CEILING", 1, 1, "ceil", decimal},
    {"CHARACTER_LENGTH", 1, 1, "length", int32},
    {"CHAR_LENGTH", 1, 1, "length", int32},
    {"COALESCE", 2, any_number, "", unknown},
    {"CONCAT", 1, 10 * any_number, "", string},
    {"EXP", 1, 1, "exp", float64},
    {"FLOOR", 1, 1, "floor", decimal},
    {"LENGTH", 1, 1, "length", int32},
    {"LN", 1, 1, "ln", float64},
    {"LOG10", 1, 1, "log10", float64},
    {"LOWER", 1, 1, "lower", string},
    {"MOD", 2, 2, "", unknown},
    {"NULLIF", 2, 2, "", unknown},
    {"POWER", 2, 2, "power", float64},
    {"REPLACE", 3, 3, "replace", string},
    {"ROUND", 1, 2, "round", decimal},
    {"SQRT", 1, 1, "sqrt", float64},
    {"SUBSTRING", 2, 3, "substring", string},
    {"TRUNCATE", 1, 2, "truncate", decimal},
    {"UPPER", 1, 1, "upper", string},
});

}  // namespace

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Term Translator::call() {
  const std::string name = tokens_.take_capitals();
  tokens_.expect("(");
  if (std::optional<Term> aggregated = aggregate_call(name)) return std::move(*aggregated);
  if (std::optional<Term> windowed = window_call(name)) return std::move(*windowed);
  Term term;
  if (name == "CAST") {
    term = cast();
  } else if (name == "TRIM") {
    term = trim();
  } else if (is_one_of(name, {"RPATH", "RPATH_STRING", "RPATH_INT", "RPATH_LONG", "RPATH_FLOAT", "RPATH_DOUBLE",
                              "RPATH_DATE"})) {
    term = record_path(name);
  } else if (name == "EXISTS") {
    term = make("EXISTS ({})", {{query().sql}}, {boolean});
  } else if (name == "POSITION") {
    const Term part = as_text(sum());
    tokens_.expect("IN");
    term = apply("position", {part, as_text(sum())}, {int32});
  } else if (name == "GROUPING" || name == "GROUPING_ID") {
    term = grouping_call();
  } else if (std::optional<Term> temporal = temporal_call(name)) {
    term = std::move(*temporal);
  } else {
    Terms arguments = tokens_.is_at(")") ? Terms() : list();
    for (const char* word : {"FROM", "FOR"}) {
      if (name == "SUBSTRING" && tokens_.accept(word)) arguments.push_back(expression());
    }
    const bool takes_unit = is_one_of(name, {"FLOOR", "CEIL", "CEILING"}) && arguments.size() == 1;
    term = takes_unit && tokens_.accept("TO") ? rounded_to_unit(arguments.front(), name != "FLOOR")
                                              : function(name, std::move(arguments));
  }
  tokens_.expect(")");
  return term;
}

Term Translator::function(const std::string& name, Terms arguments) {
  const auto* const found = std::ranges::find(functions, name, &Function::name);
  if (found == functions.end()) throw Error("there is no function {}; {}", name, suggest(name, names_of(functions)));
  if (arguments.size() < found->least || arguments.size() > found->most) {
    throw Error("{} cannot take {} arguments", name, arguments.size());
  }
  const Term first = arguments.front();
  if (name == "MOD") return arithmetic("mod", first, arguments.back());
  if (name == "NULLIF") return chosen({comparison("eq", arguments), literal({}), first}, first.type);

  records::Type type = found->result == float64 ? real_type() : records::Type{found->result};
  if (found->result == decimal) type = number_type(first, first);
  if (!found->operation.empty()) return apply(found->operation, arguments, type);

  if (name == "COALESCE") {
    for (const Term& argument : arguments) type = records::merge(type, argument.type);
    return make_node("coalesce(" + places(arguments.size()) + ")", arguments, type, Node::Kind::coalesce);
  }
  Terms joined;
  for (Term& argument : arguments) {
    if (joined.size() == any_number) joined = {apply("concat", joined, type)};
    joined.push_back(std::move(argument));
  }
  return apply("concat", joined, type);
}

Term Translator::record_path(const std::string& name) {
  const Term subject = expression();
  tokens_.expect(",");
  const Token& path = tokens_.peek();
  if (path.kind != Token::Kind::string || path.is_parameter) tokens_.fail("a RecordPath in quotes");
  try {
    static_cast<void>(records::RecordPath(path.text));
  } catch (const Error& error) {
    throw Error("the RecordPath {}: {}", quote(path.text), error.what());
  }
  Terms operands{subject, primary()};
  // Only aliases make the type matter to a path, and only then does each row pay for it.
  const std::string schema = records::to_avro_text(records::Schema({{"subject", subject.type}}));
  if (schema.find("\"aliases\"") != std::string::npos) operands.push_back(literal(records::Value::string(schema)));
  Term found = apply("path", operands, {});
  if (name == "RPATH") return found;
  if (name == "RPATH_STRING") return as_text(found);
  if (name == "RPATH_DATE") return apply("timestamp", {found}, {timestamp});
  if (name == "RPATH_INT") return apply("integer", {found, whole(32)}, {int32});
  if (name == "RPATH_LONG") return apply("integer", {found, whole(64)}, {int64});
  return apply("double", {found}, {float64});
}

Term Translator::trim() {
  std::string name = "trim";
  if (tokens_.is_at("LEADING")) name = "ltrim";
  if (tokens_.is_at("TRAILING")) name = "rtrim";
  if (tokens_.is_at_any({"LEADING", "TRAILING", "BOTH"})) tokens_.take();
  const Term space = literal(records::Value::string(" "));
  const Term first = tokens_.is_at("FROM") ? space : as_text(expression());
  return apply(name, tokens_.accept("FROM") ? Terms{as_text(expression()), first} : Terms{first, space}, {string});
}

Term Translator::cast() {
  const Term term = expression();
  tokens_.expect("AS");
  const std::string name = tokens_.take_capitals();
  if (name == "DOUBLE") tokens_.accept("PRECISION");
  std::optional<std::int64_t> size;
  std::int64_t scale = 0;
  if (tokens_.accept("(")) {
    size = tokens_.count();
    if (tokens_.accept(",")) scale = tokens_.count();
    tokens_.expect(")");
  }
  if (is_one_of(name, {"VARCHAR", "CHAR", "CHARACTER"})) {
    return size ? apply("substring", {term, whole(1), whole(*size)}, {string}) : apply("text", {term}, {string});
  }
  if (is_one_of(name, {"DECIMAL", "NUMERIC", "DEC"})) {
    const std::int64_t precision = size.value_or(inputs_.default_precision);
    if (!size) scale = inputs_.default_scale;
    if (precision < 1 || precision > 38 || scale < 0 || scale > precision) {
      throw Error("a DECIMAL has a precision from 1 to 38, and a scale from 0 to that");
    }
    return apply("decimal", {term, whole(precision), whole(scale)},
                 {.kind = decimal,
                  .precision = static_cast<std::uint32_t>(precision),
                  .scale = static_cast<std::uint32_t>(scale)});
  }
  if (size) throw Error("{} takes no size here", name);
  for (const auto& [word, bits] : {std::pair{"TINYINT", 8}, std::pair{"SMALLINT", 16}, std::pair{"INT", 32},
                                   std::pair{"INTEGER", 32}, std::pair{"BIGINT", 64}}) {
    if (name == word) return apply("integer", {term, whole(bits)}, {bits == 64 ? int64 : int32});
  }
  if (is_one_of(name, {"DOUBLE", "FLOAT", "REAL"})) return apply("double", {term}, {float64});
  if (name == "BOOLEAN") return apply("boolean", {term}, {boolean});
  if (name == "DATE") return apply("date", {term}, {date});
  if (name == "TIME") return apply("time", {term}, {time});
  if (name == "TIMESTAMP") return apply("timestamp", {term}, {timestamp});
  throw Error("cannot cast to {}", name);
}

}  // namespace sluice::query_module::sql
