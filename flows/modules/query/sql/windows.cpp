// OVER and WINDOW, and the functions that need them.

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {

std::optional<Term> Translator::window_call(const std::string& name) {
  const bool is_share = is_one_of(name, {"PERCENT_RANK", "CUME_DIST"});
  if (is_share || is_one_of(name, {"ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE"})) {
    const std::string argument = name == "NTILE" ? std::to_string(tokens_.count()) : "";
    tokens_.expect(")");
    return make(fmt::format("s_from_native({}({}){{}})", name, argument), {window()},
                is_share ? real_type() : records::Type{records::TypeKind::int64});
  }
  const bool is_shift = is_one_of(name, {"LAG", "LEAD"});
  if (!is_shift && !is_one_of(name, {"FIRST_VALUE", "LAST_VALUE", "NTH_VALUE"})) return std::nullopt;
  Terms operands{expression()};
  records::Type type = operands.front().type;
  if (name == "NTH_VALUE" && !tokens_.is_at(",")) tokens_.fail("a comma");
  if ((is_shift || name == "NTH_VALUE") && tokens_.accept(",")) operands.push_back({std::to_string(tokens_.count())});
  if (is_shift && tokens_.accept(",")) type = records::merge(type, operands.emplace_back(expression()).type);
  tokens_.expect(")");
  const std::string pattern = fmt::format("{}({}){{}}", name, places(operands.size()));
  operands.push_back(window());
  return make(pattern, operands, std::move(type));
}

bool Translator::is_at_window_clause() const { return tokens_.is_at("WINDOW") && tokens_.is_at("AS", 2); }

/// A definition is translated wherever it is used.
void Translator::window_clause() {
  for (bool more = is_at_window_clause() && tokens_.accept("WINDOW"); more; more = tokens_.accept(",")) {
    if (!tokens_.is_at_name()) tokens_.fail("a name");
    const std::string name = tokens_.take_capitals();
    tokens_.expect("AS");
    levels_.back().windows[name] = tokens_.position();
    window_definition();
  }
}

/// The SQL begins with ` OVER`.
Term Translator::window() {
  tokens_.expect("OVER");
  Level& level = levels_.back();
  level.has_window_call = true;
  if (!tokens_.is_at_name()) return window_definition();
  const std::string name = tokens_.take_capitals();
  const auto found = level.windows.find(name);
  if (found == level.windows.end()) throw Error("there is no window {}", quote(name));
  const std::size_t rest = tokens_.position();
  tokens_.seek(found->second);
  Term definition = window_definition();
  tokens_.seek(rest);
  return definition;
}

Term Translator::window_definition() {
  tokens_.expect("(");
  std::string partition;
  if (tokens_.accept("PARTITION")) {
    tokens_.expect("BY");
    for (const Term& key : list()) {
      partition += fmt::format("{} {}", partition.empty() ? "PARTITION BY" : ",", sort_sql(output(key)));
    }
  }
  std::vector<SortKey> order = sort_keys({});
  std::string frame;
  if (tokens_.is_at_any({"ROWS", "RANGE"})) {
    const std::string unit = tokens_.take_capitals();
    const bool is_range = unit == "RANGE";
    const bool has_end = tokens_.accept("BETWEEN");
    bool has_offset = false;
    const std::string start = frame_bound(is_range, has_offset);
    if (has_end) tokens_.expect("AND");
    frame =
        fmt::format(" {} BETWEEN {} AND {}", unit, start, has_end ? frame_bound(is_range, has_offset) : "CURRENT ROW");
    if (is_range && has_offset) {
      if (order.size() != 1) throw Error("a RANGE with an offset needs ORDER BY with one key");
      order.front().term = make("s_to_native({})", {order.front().term}, {});
    }
  }
  tokens_.expect(")");
  return {fmt::format(" OVER ({}{}{})", partition, order_by(order), frame)};
}

std::string Translator::frame_bound(bool is_range, bool& has_offset) {
  if (tokens_.accept("CURRENT")) {
    tokens_.expect("ROW");
    return "CURRENT ROW";
  }
  std::string distance = "UNBOUNDED";
  if (!tokens_.accept("UNBOUNDED")) {
    has_offset = true;
    const Term offset = is_range ? operand() : whole(tokens_.count());
    const records::Value value = offset.is_literal() ? offset.node->value : records::Value();
    if (value.kind() != records::Kind::number || value.text().starts_with('-') || offset.interval == Interval::months) {
      throw Error("the offset of a RANGE must be a number, or an interval of days or less, that is not negative");
    }
    distance = value.text();
  }
  if (!tokens_.is_at_any({"PRECEDING", "FOLLOWING"})) tokens_.fail("PRECEDING or FOLLOWING");
  return distance + " " + tokens_.take_capitals();
}

}  // namespace sluice::query_module::sql
