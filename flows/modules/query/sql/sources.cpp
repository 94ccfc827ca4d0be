// FROM, and the names of columns.

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_scans = 1000;

}  // namespace

std::optional<std::size_t> index_of(const std::vector<records::Field>& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &records::Field::name);
  if (found != columns.end()) return found - columns.begin();
  const auto is_alike = [&](const records::Field& column) { return equals_ignoring_case(column.name, name); };
  if (std::ranges::count_if(columns, is_alike) > 1) throw Error("{} could be more than one column", quote(name));
  found = std::ranges::find_if(columns, is_alike);
  return found != columns.end() ? std::optional<std::size_t>(found - columns.begin()) : std::nullopt;
}

void Translator::from() {
  Level& level = levels_.back();
  Source first = source();
  level.sources.push_back(std::move(first));
  while (tokens_.is_at_any({",", "CROSS", "INNER", "LEFT", "RIGHT", "FULL", "NATURAL", "JOIN"})) {
    const bool is_natural = tokens_.accept("NATURAL");
    const bool has_condition = !tokens_.is_at_any({",", "CROSS"});
    const bool is_outer = tokens_.is_at_any({"LEFT", "RIGHT", "FULL"});
    const std::string side = tokens_.is_at_any({",", "JOIN"}) ? "" : tokens_.take_capitals();
    if (!is_outer && !is_one_of(side, {"", "CROSS", "INNER"})) tokens_.fail("JOIN");
    if (is_outer) tokens_.accept("OUTER");
    if (!tokens_.accept(",")) tokens_.expect("JOIN");
    Source joined = source();
    joined.join = is_outer ? side : "";
    joined.is_optional = side == "LEFT" || side == "FULL";
    const auto allow_nulls = [&](Source& one) {
      for (records::Field& column : one.relation.columns) column.type.is_nullable = column.type.is_nullable || is_outer;
    };
    allow_nulls(joined);
    for (Source& earlier : level.sources) {
      allow_nulls(earlier);
      earlier.is_optional = earlier.is_optional || side == "RIGHT" || side == "FULL";
    }
    if (is_natural) {
      Relation unused;
      std::vector<std::string> shared;
      for (const Term& column : all_columns(std::nullopt, unused)) {
        if (index_of(joined.relation.columns, column.name)) shared.push_back(column.name);
      }
      if (joined.scan) needs_[scans_[*joined.scan].table].has_star = true;
      join_using(std::move(joined), shared);
    } else if (has_condition && tokens_.accept("USING")) {
      join_using(std::move(joined), name_list());
    } else {
      level.sources.push_back(std::move(joined));
      if (!has_condition) continue;
      tokens_.expect("ON");
      add_on(condition());
    }
  }
}

void Translator::join_using(Source joined, const std::vector<std::string>& names) {
  Level& level = levels_.back();
  const Level own{.sources = {joined}};
  Terms tests;
  Terms merged;
  for (const std::string& name : names) {
    const std::optional<Term> left = find_column(level, std::nullopt, name);
    const std::optional<Term> right = find_column(own, std::nullopt, name);
    if (!left || !right) throw Error("USING needs a column {} on both sides", quote(name));
    tests.push_back(comparison("eq", {*left, *right}));
    const bool may_lack_left = joined.join == "RIGHT" || joined.join == "FULL";
    merged.push_back(may_lack_left ? function("COALESCE", {*left, *right}) : *left);
    merged.back().name = name;
    std::erase_if(level.merged_columns, [&](const Term& one) { return equals_ignoring_case(one.name, name); });
  }
  level.merged_columns.insert(level.merged_columns.begin(), merged.begin(), merged.end());
  level.sources.push_back(std::move(joined));
  for (Source& source : level.sources) {
    for (const std::string& name : names) {
      if (const auto index = index_of(source.relation.columns, name)) source.merged_columns.insert(*index);
    }
  }
  if (!tests.empty()) add_on(connected(tests, true));
}

Translator::Source Translator::source() {
  Source source{.id = ++last_id_};
  if (tokens_.is_at("UNNEST", 1)) tokens_.accept("LATERAL");
  if (tokens_.is_at("(", 1) && tokens_.accept("UNNEST")) {
    unnest(source);
  } else if (tokens_.accept("(")) {
    Level own = std::exchange(levels_.back(), {});
    source.relation = query();
    source.relation.sql = fmt::format("({})", source.relation.sql);
    levels_.back() = std::move(own);
    tokens_.expect(")");
  } else {
    open_table(source);
  }
  if (std::string name = alias(); !name.empty()) {
    if (source.unnest_columns.size() == 1) source.relation.columns.front().name = name;
    source.name = std::move(name);
    rename_columns(source.relation);
  }
  return source;
}

void Translator::open_table(Source& source) {
  source.name = tokens_.name();
  const auto is_named = [&](const auto& one) { return equals_ignoring_case(one.name, source.name); };
  if (const auto view = std::find_if(views_.rbegin(), views_.rend(), is_named); view != views_.rend()) {
    source.relation = view->relation;
    source.relation.sql = fmt::format("({})", source.relation.sql);
    return;
  }
  const auto table = std::ranges::find_if(tables_, is_named);
  if (table == tables_.end()) {
    throw Error("there is no table {}: the records are in {}", quote(source.name),
                fmt::join(names_of(tables_), " and "));
  }
  if (scans_.size() == max_scans) throw Error("the query names a table more than {} times", max_scans);
  const auto index = static_cast<std::size_t>(table - tables_.begin());
  const std::vector<records::Field>& fields = table->schema->fields();
  std::vector<NodePtr>& nodes = needs_[index].fields;
  while (nodes.size() < fields.size()) nodes.push_back(Node::of_field(*table->schema, nodes.size()));
  source.scan = scans_.size();
  source.relation = {fmt::format("scan{}", scans_.size()), fields, fields.empty()};
  scans_.push_back({.table = index, .columns = nodes});
}

void Translator::unnest(Source& source) {
  tokens_.expect("(");
  const Term container = expression();
  tokens_.expect(")");
  const bool is_map = container.is(records::TypeKind::map);
  const auto add = [&](const char* own_name, const char* name, records::Type type) {
    source.unnest_columns.emplace_back(own_name);
    source.relation.columns.push_back({name, std::move(type)});
  };
  if (is_map) add("key", "KEY", {records::TypeKind::string});
  const bool has_item_type = is_map || container.is(records::TypeKind::array);
  add("value", is_map ? "VALUE" : "EXPR$0", has_item_type ? container.type.items.front() : records::Type());
  if (tokens_.accept("WITH")) {
    tokens_.expect("ORDINALITY");
    add("position", "ORDINALITY", {records::TypeKind::int32});
  }
  source.relation.sql = fmt::format("unnest({})", container.sql);
  // Where no fields are known it may be a map, and so have other columns.
  source.relation.is_open = container.is_literal() && container.node->value.is_null();
  if (source.relation.is_open) source.relation.columns.clear();
  if (source.relation.is_open) source.unnest_columns.clear();
}

std::vector<std::string> Translator::name_list() {
  tokens_.expect("(");
  std::vector<std::string> names{tokens_.name()};
  while (tokens_.accept(",")) names.push_back(tokens_.name());
  tokens_.expect(")");
  return names;
}

void Translator::rename_columns(Relation& relation) {
  if (!tokens_.is_at("(")) return;
  const std::vector<std::string> names = name_list();
  if (relation.is_open) return;
  if (names.size() != relation.columns.size()) {
    throw Error("{} names are given for {} columns", names.size(), relation.columns.size());
  }
  for (std::size_t index = 0; index < names.size(); ++index) relation.columns[index].name = names[index];
}

std::string Translator::from_and_where() const {
  const Level& level = levels_.back();
  std::string sql;
  for (const Source& source : level.sources) {
    // CROSS keeps SQLite from changing the order, in which each table is looked up by values of those before it.
    const std::string_view kind = source.join.empty() && source.has_key ? "CROSS" : std::string_view(source.join);
    sql +=
        fmt::format("{} {} t{}", sql.empty() ? " FROM" : fmt::format(" {} JOIN", kind), source.relation.sql, source.id);
    if (!source.conditions.empty()) sql += fmt::format(" ON {}", fmt::join(source.conditions, " AND "));
    sql = bounded(std::move(sql));
  }
  if (!level.conditions.empty()) sql += fmt::format(" WHERE {}", fmt::join(level.conditions, " AND "));
  return sql;
}

Term Translator::term_of(const Source& source, std::size_t index) {
  const records::Field& column = source.relation.columns[index];
  const std::string own_name = source.unnest_columns.empty() ? fmt::format("c{}", index) : source.unnest_columns[index];
  Term term{fmt::format("t{}.{}", source.id, own_name), column.type, column.name, column.name};
  term.first_source = term.last_source = source.id;
  if (source.scan) {
    const std::size_t table = scans_[*source.scan].table;
    term.node = needs_[table].fields[index];
    needs_[table].names.insert(tables_[table].schema->fields()[index].name);
  }
  return term;
}

Terms Translator::all_columns(const std::optional<std::string>& table, Relation& result) {
  const Level& level = levels_.back();
  Terms items = table ? Terms() : level.merged_columns;
  bool is_found = false;
  for (const Source& source : level.sources) {
    if (table && !equals_ignoring_case(*table, source.name)) continue;
    is_found = true;
    result.is_open = result.is_open || source.relation.is_open;
    if (source.scan) needs_[scans_[*source.scan].table].has_star = true;
    for (std::size_t index = 0; index < source.relation.columns.size(); ++index) {
      if (table || !source.merged_columns.contains(index)) items.push_back(term_of(source, index));
    }
  }
  if (!is_found) throw Error("there is no table for {}*", table ? *table + "." : "");
  return items;
}

std::optional<Term> Translator::find_column(const Level& level, const std::optional<std::string>& table,
                                            const std::string& name) {
  std::optional<Term> found;
  for (const Term& merged : level.merged_columns) {
    if (!table && equals_ignoring_case(merged.name, name)) found = merged;
  }
  bool is_open = false;
  for (const Source& source : level.sources) {
    if (table && !equals_ignoring_case(*table, source.name)) continue;
    is_open = is_open || source.relation.is_open;
    // If the schema is a guess, a later record may have a field of just this spelling.
    if (source.scan) needs_[scans_[*source.scan].table].names.insert(name);
    const std::optional<std::size_t> index = index_of(source.relation.columns, name);
    if (!index || (!table && source.merged_columns.contains(*index))) continue;
    if (found) throw Error("more than one table has a column {}: put the table's name before it", quote(name));
    found = term_of(source, *index);
  }
  if (!found && is_open) found = literal({});
  if (found) found->name = name;
  return found;
}

Term Translator::column() {
  std::optional<std::string> table;
  std::string name = tokens_.name();
  const auto has_table = [&](const Level& level) {
    return std::ranges::any_of(level.sources, [&](const Source& one) {
      // After `UNNEST(items) AS item`, `item.price` is a field of the column `item`.
      const bool is_element = one.unnest_columns.size() == 1 && one.relation.columns.front().name == one.name &&
                              !equals_ignoring_case(tokens_.peek(1).text, name);
      return equals_ignoring_case(one.name, name) && !is_element;
    });
  };
  if (std::ranges::any_of(levels_, has_table) && tokens_.accept(".")) table = std::exchange(name, tokens_.name());
  Names known;
  for (Level& level : std::views::reverse(levels_)) {
    if (std::optional<Term> found = find_column(level, table, name)) {
      Term term = from_groups(std::move(*found), level);
      if (&level == &levels_.back()) return term;
      if (level.reads_groups && level.ungrouped.empty()) level.ungrouped = term.ungrouped;
      term.ungrouped.clear();
      return term;
    }
    for (const Source& source : level.sources) {
      for (const records::Field& field : source.relation.columns) known.emplace_back(field.name);
    }
  }
  throw Error("there is no column {}{}", quote(name), known.empty() ? "" : "; " + suggest(name, known));
}

}  // namespace sluice::query_module::sql
