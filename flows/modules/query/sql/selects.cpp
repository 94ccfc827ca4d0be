#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_nesting = 64;
constexpr std::size_t max_sql_bytes = mebibytes(4).bytes;

/// Looks for the exact name first, and then for one in any letter case.
std::optional<std::size_t> index_of(const std::vector<records::Field>& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &records::Field::name);
  if (found != columns.end()) return found - columns.begin();
  const auto is_alike = [&](const records::Field& column) { return equals_ignoring_case(column.name, name); };
  if (std::ranges::count_if(columns, is_alike) > 1) throw Error("{} could be more than one column", quote(name));
  found = std::ranges::find_if(columns, is_alike);
  return found != columns.end() ? std::optional<std::size_t>(found - columns.begin()) : std::nullopt;
}

Term term_of(std::string_view alias, const Relation& relation, std::size_t index) {
  const records::Field& column = relation.columns[index];
  return {fmt::format("{}.c{}", alias, index), column.type, column.name, column.name};
}

}  // namespace

Translation translate(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables) {
  return Translator(query, inputs, tables).run();
}

Translator::DepthGuard::DepthGuard(Translator& translator) : depth_(translator.depth_) {
  if (++depth_ > max_nesting) throw Error("the query nests more than {} deep", max_nesting);
}

std::string Translator::bounded(std::string sql) {
  if (sql.size() > max_sql_bytes) throw Error("the query is too long");
  return sql;
}

Translation Translator::run() {
  Relation result = query();
  tokens_.accept(";");
  if (tokens_.peek().kind != Token::Kind::end) tokens_.fail("the end of the query");

  Translation translation{std::move(result.sql), std::vector<std::string>(parameters_.size()), tables_.front().schema};
  for (const auto& [cell, index] : parameters_) translation.parameters[index] = cell;
  const auto is_same = [](const records::Field& one, const records::Field& other) {
    return one.name == other.name && records::describe(one.type) == records::describe(other.type) &&
           one.type.record == other.type.record && one.type.is_nullable == other.type.is_nullable;
  };
  if (!std::ranges::equal(result.columns, translation.schema->fields(), is_same)) {
    for (records::Field& column : result.columns) column.type.is_nullable = true;
    translation.schema =
        std::make_shared<records::Schema>(std::move(result.columns), records::Schema::Label{.is_inferred = true});
  }
  return translation;
}

Relation Translator::query() {
  const DepthGuard depth_guard(*this);
  const std::size_t outer_views = views_.size();
  for (bool more = tokens_.accept("WITH"); more; more = tokens_.accept(",")) {
    if (tokens_.is_at("RECURSIVE")) throw Error("WITH RECURSIVE is not supported");
    std::string name = tokens_.name();
    tokens_.expect("AS");
    tokens_.expect("(");
    Relation view = query();
    tokens_.expect(")");
    views_.push_back({std::move(name), "", std::move(view)});
  }
  Relation result = combination(false);
  if (tokens_.is_at_any({"ORDER", "LIMIT", "OFFSET", "FETCH"})) {
    const std::string alias = fmt::format("t{}", ++aliases_);
    levels_.push_back({.sources = {{"", alias, result}}});
    result.sql = fmt::format("SELECT * FROM ({}) {}{}", result.sql, alias, order_by(result.columns));
    result.sql += limit();
    levels_.pop_back();
  }
  views_.resize(outer_views);
  return result;
}

Relation Translator::combination(bool is_intersection) {
  const auto part = [&] {
    if (!is_intersection) return combination(true);
    if (!tokens_.accept("(")) {
      const std::size_t here = tokens_.position();
      tokens_.seek(here == 0 ? 0 : here - 1);
      const bool is_later_part = tokens_.is_at_any({"UNION", "EXCEPT", "INTERSECT", "ALL", "DISTINCT"});
      tokens_.seek(here);
      return select(!is_later_part);
    }
    Relation inner = query();
    tokens_.expect(")");
    inner.sql = fmt::format("SELECT * FROM ({})", inner.sql);
    return inner;
  };
  Relation result = part();
  bool is_combined = false;
  while (is_intersection ? tokens_.is_at("INTERSECT") : tokens_.is_at_any({"UNION", "EXCEPT"})) {
    std::string word = is_intersection ? "INTERSECT" : "EXCEPT";
    if (tokens_.is_at("UNION")) word = "UNION";
    tokens_.take();
    if (word == "UNION" && tokens_.accept("ALL")) word += " ALL";
    tokens_.accept("DISTINCT");
    const Relation next = part();
    if (!result.is_open && !next.is_open && next.columns.size() != result.columns.size()) {
      throw Error("the two sides of {} differ in their number of columns", word);
    }
    for (std::size_t index = 0; index < std::min(result.columns.size(), next.columns.size()); ++index) {
      result.columns[index].type = records::merge(result.columns[index].type, next.columns[index].type);
    }
    const auto has_spelled_booleans = [](const records::Field& column) {
      return Term{.type = column.type}.mixes_booleans();
    };
    // A side that has only plain booleans must give them in the form that the other side does.
    const auto alike = [&](const Relation& side) {
      if (result.is_open || next.is_open || std::ranges::none_of(result.columns, has_spelled_booleans)) return side.sql;
      std::string list;
      levels_.emplace_back();
      for (std::size_t index = 0; index < result.columns.size(); ++index) {
        list += fmt::format("{}{} AS c{}", index > 0 ? ", " : "", collated(term_of("side", result, index)).sql, index);
      }
      levels_.pop_back();
      return fmt::format("SELECT {} FROM ({}) AS side", list, side.sql);
    };
    result.sql = bounded(fmt::format("{} {} {}", alike(result), word, alike(next)));
    is_combined = true;
  }
  if (is_combined) result.sql = fmt::format("SELECT * FROM ({})", result.sql);
  return result;
}

/// The select list is read after the clauses that give its names their meaning.
Relation Translator::select(bool may_order) {
  tokens_.expect("SELECT");
  const bool is_distinct = !tokens_.accept("ALL") && tokens_.accept("DISTINCT");
  levels_.emplace_back();
  const std::size_t list_start = tokens_.position();
  skip_select_list();
  const std::size_t list_end = tokens_.position();

  std::string clauses = tokens_.accept("FROM") ? " FROM " + from() : "";
  if (tokens_.accept("WHERE")) clauses += " WHERE " + condition().sql;
  if (tokens_.accept("GROUP")) {
    tokens_.expect("BY");
    const char* before = " GROUP BY ";
    for (const Term& key : list()) {
      clauses += std::exchange(before, ", ") + collated(key).sql;
      levels_.back().keys.insert(key.sql);
    }
    levels_.back().is_aggregate = true;
  }
  if (tokens_.accept("HAVING")) clauses += " HAVING " + output(condition()).sql;

  const std::size_t rest = tokens_.position();
  tokens_.seek(list_start);
  Relation result{.sql = is_distinct ? "SELECT DISTINCT " : "SELECT "};
  std::set<std::string> names;
  for (const Term& item : select_list(result)) {
    const std::size_t index = result.columns.size();
    const std::string wanted = item.name.empty() ? fmt::format("EXPR${}", index) : item.name;
    std::string name = wanted;
    for (std::size_t suffix = 0; !names.insert(name).second; ++suffix) name = wanted + std::to_string(suffix);
    result.sql += fmt::format("{}{} AS c{}", index > 0 ? ", " : "", collated(output(item)).sql, index);
    result.columns.push_back({std::move(name), item.type});
  }
  if (tokens_.position() != list_end) tokens_.fail("a comma or FROM");
  tokens_.seek(rest);
  result.sql += (result.columns.empty() ? "NULL AS c0" : "") + clauses;
  if (may_order) {
    result.sql += order_by(result.columns);
    result.sql += limit();
  }
  if (const Level& level = levels_.back(); level.is_aggregate && !level.ungrouped.empty()) {
    throw Error("the column {} is neither in GROUP BY nor within an aggregate", quote(level.ungrouped));
  }
  levels_.pop_back();
  result.sql = bounded(std::move(result.sql));
  return result;
}

void Translator::skip_select_list() {
  bool follows_distinct = false;
  for (std::size_t depth = 0; tokens_.peek().kind != Token::Kind::end; tokens_.take()) {
    if (depth == 0 && ((tokens_.is_at("FROM") && !follows_distinct) ||
                       tokens_.is_at_any({")", ";", "UNION", "EXCEPT", "INTERSECT"}))) {
      return;
    }
    follows_distinct = tokens_.is_at("DISTINCT");
    if (tokens_.is_at("(")) ++depth;
    if (tokens_.is_at(")")) --depth;
  }
}

Terms Translator::select_list(Relation& result) {
  Terms items;
  for (bool more = true; more; more = tokens_.accept(",")) {
    std::optional<std::string> table;
    if (tokens_.is_at(".", 1) && tokens_.is_at("*", 2)) {
      table = tokens_.name();
      tokens_.take();
    }
    if (!tokens_.accept("*")) {
      Term& item = items.emplace_back(expression());
      if (std::string name = alias(); !name.empty()) item.name = std::move(name);
      continue;
    }
    bool is_found = false;
    for (const Source& source : levels_.back().sources) {
      if (table && !equals_ignoring_case(*table, source.name)) continue;
      is_found = true;
      result.is_open = result.is_open || source.relation.is_open;
      for (std::size_t index = 0; index < source.relation.columns.size(); ++index) {
        items.push_back(term_of(source.alias, source.relation, index));
      }
    }
    if (!is_found) throw Error("there is no table for {}*", table ? *table + "." : "");
  }
  return items;
}

Term Translator::output(Term term) {
  Level& level = levels_.back();
  if (level.ungrouped.empty() && !level.keys.contains(term.sql)) level.ungrouped = term.ungrouped;
  return term;
}

std::string Translator::alias() { return tokens_.accept("AS") || tokens_.is_at_name() ? tokens_.name() : ""; }

std::string Translator::from() {
  std::string sql = source();
  while (tokens_.is_at_any({",", "CROSS", "INNER", "LEFT", "RIGHT", "FULL", "JOIN"})) {
    const bool has_condition = !tokens_.is_at_any({",", "CROSS"});
    const bool is_outer = tokens_.is_at_any({"LEFT", "RIGHT", "FULL"});
    for (const char* side : {"LEFT", "RIGHT", "FULL", "CROSS", "INNER"}) {
      if (tokens_.accept(side)) sql += fmt::format(" {}", side);
    }
    if (is_outer) tokens_.accept("OUTER");
    if (!tokens_.accept(",")) tokens_.expect("JOIN");
    sql = bounded(fmt::format("{} JOIN {}", sql, source()));
    for (Source& joined : levels_.back().sources) {
      for (records::Field& column : joined.relation.columns)
        column.type.is_nullable = column.type.is_nullable || is_outer;
    }
    if (!has_condition) continue;
    tokens_.expect("ON");
    sql += " ON " + condition().sql;
  }
  return sql;
}

std::string Translator::source() {
  Source source{.alias = fmt::format("t{}", ++aliases_)};
  std::string sql;
  if (tokens_.accept("(")) {
    Level own = std::exchange(levels_.back(), {});
    source.relation = query();
    levels_.back() = std::move(own);
    tokens_.expect(")");
  } else {
    source.name = tokens_.name();
    const auto view = std::find_if(views_.rbegin(), views_.rend(),
                                   [&](const Source& one) { return equals_ignoring_case(one.name, source.name); });
    const auto table = std::ranges::find_if(
        tables_, [&](const TableSchema& one) { return equals_ignoring_case(one.name, source.name); });
    if (view == views_.rend() && table == tables_.end()) {
      throw Error("there is no table {}: the records are in {}", quote(source.name),
                  fmt::join(names_of(tables_), " and "));
    }
    source.relation =
        view != views_.rend() ? view->relation : Relation{"", table->schema->fields(), table->schema->fields().empty()};
    sql = fmt::format("records{}", table - tables_.begin());
  }
  if (!source.relation.sql.empty()) sql = fmt::format("({})", source.relation.sql);
  if (std::string name = alias(); !name.empty()) source.name = std::move(name);
  return sql + " " + levels_.back().sources.emplace_back(std::move(source)).alias;
}

/// Null sorts as the highest value.
std::string Translator::order_by(const std::vector<records::Field>& outputs) {
  if (!tokens_.accept("ORDER")) return {};
  tokens_.expect("BY");
  std::string sql;
  for (bool more = true; more; more = tokens_.accept(",")) {
    const std::size_t start = tokens_.position();
    const bool is_name = tokens_.is_at_name();
    const Token& first = tokens_.take();
    const bool is_single = tokens_.peek().kind != Token::Kind::symbol
                               ? !tokens_.is_at_any({"IS", "IN", "NOT", "LIKE", "BETWEEN", "AND", "OR"})
                               : tokens_.is_at_any({",", ")", ";"});
    tokens_.seek(start);
    if (is_single && first.is_parameter) tokens_.fail("a column");
    Term key;
    if (const auto index = is_single && is_name ? index_of(outputs, first.text) : std::nullopt) {
      tokens_.take();
      key.sql = std::to_string(*index + 1);
    } else {
      key =
          is_single && first.kind == Token::Kind::number ? Term{std::to_string(tokens_.count())} : output(expression());
    }
    const bool is_descending = !tokens_.accept("ASC") && tokens_.accept("DESC");
    bool has_nulls_first = is_descending;
    if (tokens_.accept("NULLS")) {
      has_nulls_first = tokens_.accept("FIRST");
      if (!has_nulls_first) tokens_.expect("LAST");
    }
    sql += fmt::format("{} {} {} NULLS {}", sql.empty() ? " ORDER BY" : ",", collated(key).sql,
                       is_descending ? "DESC" : "ASC", has_nulls_first ? "FIRST" : "LAST");
  }
  return sql;
}

std::string Translator::limit() {
  const auto pass_rows = [&] { return tokens_.accept("ROWS") || tokens_.accept("ROW"); };
  std::int64_t most = tokens_.accept("LIMIT") ? tokens_.count() : -1;
  const std::int64_t offset = tokens_.accept("OFFSET") ? tokens_.count() : 0;
  pass_rows();
  if (tokens_.accept("FETCH")) {
    if (!tokens_.accept("NEXT")) tokens_.expect("FIRST");
    most = tokens_.is_at_any({"ROW", "ROWS"}) ? 1 : tokens_.count();
    pass_rows();
    tokens_.expect("ONLY");
  }
  return most < 0 && offset == 0 ? "" : fmt::format(" LIMIT {} OFFSET {}", most, offset);
}

std::optional<Term> Translator::find_column(const Level& level, const std::optional<std::string>& table,
                                            const std::string& name) {
  std::optional<Term> found;
  bool is_open = false;
  for (const Source& source : level.sources) {
    if (table && !equals_ignoring_case(*table, source.name)) continue;
    is_open = is_open || source.relation.is_open;
    const std::optional<std::size_t> index = index_of(source.relation.columns, name);
    if (!index) continue;
    if (found) throw Error("more than one table has a column {}: put the table's name before it", quote(name));
    found = term_of(source.alias, source.relation, *index);
  }
  if (!found && is_open) found = Term{"NULL"};
  if (!found) return found;
  found->name = name;
  if (&level != &levels_.back() || level.keys.contains(found->sql)) found->ungrouped.clear();
  return found;
}

Term Translator::column() {
  std::optional<std::string> table;
  std::string name = tokens_.name();
  const auto has_table = [&](const Level& level) {
    return std::ranges::any_of(level.sources, [&](const Source& one) { return equals_ignoring_case(one.name, name); });
  };
  if (std::ranges::any_of(levels_, has_table) && tokens_.accept(".")) table = std::exchange(name, tokens_.name());
  Names known;
  for (const Level& level : std::views::reverse(levels_)) {
    if (std::optional<Term> found = find_column(level, table, name)) return std::move(*found);
    for (const Source& source : level.sources) {
      for (const records::Field& field : source.relation.columns) known.emplace_back(field.name);
    }
  }
  throw Error("there is no column {}{}", quote(name), known.empty() ? "" : "; " + suggest(name, known));
}

}  // namespace sluice::query_module::sql
