// Queries and their clauses, apart from FROM and GROUP BY.

#include <algorithm>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_nesting = 64;
constexpr std::size_t max_columns = 2000;
constexpr std::size_t max_query_bytes = mebibytes(1).bytes;

}  // namespace

Translation translate(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables) {
  if (query.size() > max_query_bytes) throw Error("the query is too long");
  return Translator(query, inputs, tables).run();
}

Translator::DepthGuard::DepthGuard(Translator& translator) : depth_(translator.depth_) {
  if (++depth_ > max_nesting) throw Error("the query nests more than {} deep", max_nesting);
}

Translation Translator::run() {
  Relation result = query();
  tokens_.accept(";");
  if (tokens_.peek().kind != Token::Kind::end) tokens_.fail("the end of the query");

  Translation translation{.schema = tables_.front().schema, .reads_clock = reads_clock_};
  if (result.scan) {
    translation.scans.emplace_back(std::move(scans_[*result.scan])).columns = std::move(result.scan_columns);
  } else {
    const auto is_too_wide = [](const ScanPlan& scan) { return scan.columns.size() > max_columns; };
    if (std::ranges::any_of(scans_, is_too_wide)) throw Error("the records have more than {} fields", max_columns);
    translation.sql = std::move(result.sql);
    translation.scans = std::move(scans_);
    translation.parameters.resize(parameters_.size());
    for (const auto& [cell, index] : parameters_) translation.parameters[index] = cell;
  }
  for (const TableNeeds& needs : needs_) {
    auto& fields = translation.fields.emplace_back();
    if (!needs.has_star) fields.emplace(needs.names.begin(), needs.names.end());
  }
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
    const std::size_t column_names = tokens_.position();
    if (tokens_.is_at("(")) name_list();
    tokens_.expect("AS");
    tokens_.expect("(");
    Relation view = query();
    tokens_.expect(")");
    const std::size_t rest = tokens_.position();
    tokens_.seek(column_names);
    rename_columns(view);
    tokens_.seek(rest);
    views_.push_back({.name = std::move(name), .relation = std::move(view)});
  }
  Relation result = combination(false);
  if (tokens_.is_at_any({"ORDER", "LIMIT", "OFFSET", "FETCH"})) {
    const std::size_t id = ++last_id_;
    levels_.push_back({.sources = {{.id = id, .relation = result}}});
    result.sql = fmt::format("SELECT * FROM ({}) t{}{}", result.sql, id, order_by(sort_keys(result.columns)));
    result.scan.reset();
    result.sql += limit();
    levels_.pop_back();
  }
  views_.resize(outer_views);
  return result;
}

Relation Translator::combination(bool is_intersection) {
  const auto part = [&] {
    if (!is_intersection) return combination(true);
    if (tokens_.accept("VALUES")) return values();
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
        list += fmt::format("{}{} AS c{}", index > 0 ? ", " : "",
                            collated({fmt::format("c{}", index), result.columns[index].type}).sql, index);
      }
      levels_.pop_back();
      return fmt::format("SELECT {} FROM ({})", list, side.sql);
    };
    result.sql = bounded(fmt::format("{} {} {}", alike(result), word, alike(next)));
    is_combined = true;
    result.scan.reset();
  }
  if (is_combined) result.sql = fmt::format("SELECT * FROM ({})", result.sql);
  return result;
}

Relation Translator::values() {
  Relation result;
  levels_.emplace_back();
  for (bool more = true; more; more = tokens_.accept(",")) {
    const bool is_list = tokens_.is_at_list() && tokens_.accept("(");
    const Terms row = is_list ? list() : Terms{expression()};
    if (is_list) tokens_.expect(")");
    if (result.sql.empty()) result.columns.resize(row.size());
    if (row.size() != result.columns.size()) throw Error("the rows of VALUES differ in their number of columns");
    for (std::size_t index = 0; index < row.size(); ++index) {
      result.columns[index] = {fmt::format("EXPR${}", index),
                               records::merge(result.columns[index].type, row[index].type)};
    }
    result.sql += (result.sql.empty() ? "(" : ", (") + make(places(row.size()), row, {}).sql + ")";
  }
  levels_.pop_back();
  std::string list;
  for (std::size_t index = 0; index < result.columns.size(); ++index) {
    list += fmt::format("{}column{} COLLATE by_value AS c{}", index > 0 ? ", " : "", index + 1, index);
  }
  result.sql = bounded(fmt::format("SELECT {} FROM (VALUES {})", list, result.sql));
  return result;
}

/// The select list is read after the clauses that give its names their meaning.
Relation Translator::select(bool may_order) {
  tokens_.expect("SELECT");
  const bool is_distinct = !tokens_.accept("ALL") && tokens_.accept("DISTINCT");
  Level& level = levels_.emplace_back();
  level.id = ++last_id_;
  const std::size_t list_start = tokens_.position();
  skip_select_list();
  const std::size_t list_end = tokens_.position();

  if (tokens_.accept("FROM")) from();
  if (tokens_.accept("WHERE")) add_where(condition());
  group_by();
  level.reads_groups = true;
  const std::string having = tokens_.accept("HAVING") ? " WHERE " + output(condition()).sql : "";
  level.is_aggregate = level.is_aggregate || !having.empty();
  window_clause();

  const std::size_t rest = tokens_.position();
  tokens_.seek(list_start);
  Relation result{.sql = is_distinct ? "SELECT DISTINCT " : "SELECT "};
  std::set<std::string> names;
  const Terms items = select_list(result);
  for (const Term& item : items) {
    const std::size_t index = result.columns.size();
    const std::string wanted = item.name.empty() ? fmt::format("EXPR${}", index) : item.name;
    std::string name = wanted;
    for (std::size_t suffix = 0; !names.insert(name).second; ++suffix) name = wanted + std::to_string(suffix);
    result.sql += fmt::format("{}{} AS c{}", index > 0 ? ", " : "", collated(item).sql, index);
    result.columns.push_back({std::move(name), item.type});
  }
  if (tokens_.position() != list_end) tokens_.fail("a comma or FROM");
  tokens_.seek(rest);
  if (result.columns.empty()) result.sql += "NULL AS c0";
  std::string order = may_order ? order_by(sort_keys(result.columns, items)) : "";
  if (may_order) order += limit();
  if (level.is_aggregate && !level.ungrouped.empty()) {
    throw Error("the column {} is neither in GROUP BY nor within an aggregate", quote(level.ungrouped));
  }
  if (!level.is_aggregate) offer_to_scan(items, is_distinct, !order.empty(), result);
  result.sql = bounded(result.sql + (level.is_aggregate ? grouped_rows() + having : from_and_where()) + order);
  levels_.pop_back();
  return result;
}

/// For a SELECT that does not aggregate.
void Translator::offer_to_scan(const Terms& items, bool is_distinct, bool is_ordered, Relation& result) {
  const Level& level = levels_.back();
  const Source* const source = level.lone_scan();
  if (source == nullptr || !source->scan || level.has_window_call || items.empty()) return;
  if (is_distinct) {
    // A scan gives its merged rows only at the end, which would keep a LIMIT from ending it early.
    ScanPlan& plan = scans_[*source->scan];
    if (!is_ordered) plan.merges.assign(plan.columns.size(), Merge::key);
  } else if (!is_ordered && std::ranges::all_of(items, [&](const Term& item) { return source->computes(item); })) {
    result.scan = source->scan;
    for (const Term& item : items) result.scan_columns.push_back(item.node);
  }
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
      Term& item = items.emplace_back(output(expression()));
      if (std::string name = alias(); !name.empty()) item.name = std::move(name);
      continue;
    }
    for (Term& column : all_columns(table, result)) items.push_back(output(std::move(column)));
  }
  return items;
}

std::string Translator::alias() {
  return tokens_.accept("AS") || (tokens_.is_at_name() && !is_at_window_clause()) ? tokens_.name() : "";
}

/// Reads an ORDER BY, if there is one. Null sorts as the highest value.
std::vector<Translator::SortKey> Translator::sort_keys(const std::vector<records::Field>& outputs, const Terms& items) {
  if (!tokens_.accept("ORDER")) return {};
  tokens_.expect("BY");
  std::vector<SortKey> keys;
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
      if (!items.empty() && items[*index].is(records::TypeKind::string)) key = items[*index];
      key.sql = std::to_string(*index + 1);
    } else {
      key = is_single && first.kind == Token::Kind::number && !outputs.empty() ? Term{std::to_string(tokens_.count())}
                                                                               : output(expression());
    }
    const bool is_descending = !tokens_.accept("ASC") && tokens_.accept("DESC");
    bool has_nulls_first = is_descending;
    if (tokens_.accept("NULLS")) {
      has_nulls_first = tokens_.accept("FIRST");
      if (!has_nulls_first) tokens_.expect("LAST");
    }
    keys.push_back({std::move(key), is_descending, has_nulls_first});
  }
  return keys;
}

std::string Translator::order_by(const std::vector<SortKey>& keys) {
  std::string sql;
  for (const SortKey& key : keys) {
    sql += fmt::format("{} {} {} NULLS {}", sql.empty() ? " ORDER BY" : ",", sort_sql(key.term),
                       key.is_descending ? "DESC" : "ASC", key.has_nulls_first ? "FIRST" : "LAST");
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

}  // namespace sluice::query_module::sql
