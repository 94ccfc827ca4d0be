// GROUP BY, with ROLLUP, CUBE and GROUPING SETS, and the inner query that makes the groups.

#include <algorithm>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_key_sets = 256;
constexpr std::size_t max_grouping_arguments = 62;

/// The index of the key that is the same expression.
std::optional<std::size_t> key_index(const Terms& keys, const Term& term) {
  const auto found = std::ranges::find(keys, term.identity(), &Term::identity);
  return found != keys.end() ? std::optional<std::size_t>(found - keys.begin()) : std::nullopt;
}

using KeySets = std::vector<std::set<std::size_t>>;

void require_few(std::size_t sets) {
  if (sets > max_key_sets) throw Error("GROUP BY has more than {} grouping sets", max_key_sets);
}

/// The union of each set of one list with each of the other.
KeySets product_of(const KeySets& one, const KeySets& other) {
  require_few(one.size() * other.size());
  KeySets product;
  for (const auto& first : one) {
    for (const auto& second : other) product.emplace_back(first).insert(second.begin(), second.end());
  }
  return product;
}

}  // namespace

void Translator::group_by() {
  if (!tokens_.accept("GROUP")) return;
  tokens_.expect("BY");
  Level& level = levels_.back();
  for (bool more = true; more; more = tokens_.accept(","))
    level.key_sets = product_of(level.key_sets, grouping_element());
  level.is_aggregate = true;
}

std::vector<Translator::KeySet> Translator::grouping_element() {
  const DepthGuard depth_guard(*this);
  const bool is_list = tokens_.is_at("SETS", 1) && tokens_.accept("GROUPING");
  if (!is_list && !(tokens_.is_at_any({"ROLLUP", "CUBE"}) && tokens_.is_at("(", 1))) return {key_group()};
  const bool is_rollup = tokens_.take_capitals() == "ROLLUP";
  tokens_.expect("(");
  KeySets sets(is_list ? 0 : 1);
  for (bool more = true; more; more = tokens_.accept(",")) {
    if (is_list) {
      std::ranges::copy(grouping_element(), std::back_inserter(sets));
    } else if (is_rollup) {
      sets.insert(sets.begin(), product_of({sets.front()}, {key_group()}).front());
    } else {
      sets = product_of(sets, {key_group(), {}});
    }
    require_few(sets.size());
  }
  tokens_.expect(")");
  return sets;
}

/// One key, or any number in parentheses.
Translator::KeySet Translator::key_group() {
  const bool is_list = tokens_.is_at_list() && !tokens_.is_at("SELECT", 1) && tokens_.accept("(");
  Terms terms;
  if (!is_list || !tokens_.is_at(")")) terms = is_list ? list() : Terms{expression()};
  if (is_list) tokens_.expect(")");
  Terms& keys = levels_.back().keys;
  KeySet set;
  for (Term& term : terms) {
    const std::optional<std::size_t> index = key_index(keys, term);
    set.insert(index.value_or(keys.size()));
    if (!index) keys.push_back(std::move(term));
  }
  return set;
}

Term Translator::grouping_call() {
  Level& level = levels_.back();
  std::vector<std::size_t> indexes;
  for (const Term& argument : list()) {
    const std::optional<std::size_t> index = key_index(level.keys, argument);
    if (!index || !level.reads_groups) throw Error("each argument of GROUPING must be a key of GROUP BY");
    indexes.push_back(*index);
  }
  if (indexes.size() > max_grouping_arguments) throw Error("GROUPING cannot take {} arguments", indexes.size());
  level.groupings.push_back(std::move(indexes));
  return {fmt::format("g{}.f{}", level.id, level.groupings.size() - 1), {records::TypeKind::int64}};
}

Term Translator::from_groups(Term term, const Level& level) {
  // A literal is left alone, since it may be a column that is not known.
  const auto index = level.reads_groups && !term.is_literal() ? key_index(level.keys, term) : std::nullopt;
  if (!index) return term;
  Term key{fmt::format("g{}.k{}", level.id, *index), term.type, term.name, "", term.identity()};
  key.type.is_nullable = key.type.is_nullable || level.key_sets.size() > 1;
  key.first_source = term.first_source;
  key.last_source = term.last_source;
  key.interval = term.interval;
  return key;
}

Term Translator::output(Term term) {
  Level& level = levels_.back();
  term = from_groups(std::move(term), level);
  if (level.reads_groups && level.ungrouped.empty()) level.ungrouped = term.ungrouped;
  return term;
}

Term Translator::add_aggregate(Aggregate aggregate, records::Type type) {
  Level& level = levels_.back();
  level.is_aggregate = true;
  const auto index = std::ranges::find(level.aggregates, aggregate.sql, &Aggregate::sql) - level.aggregates.begin();
  if (index == std::ssize(level.aggregates)) level.aggregates.push_back(std::move(aggregate));
  type.is_nullable = true;
  return {fmt::format("g{}.a{}", level.id, index), std::move(type)};
}

std::string Translator::aggregate_sql(Merge merge, bool is_distinct, const Term& argument, const Term* window) {
  const std::map<Merge, std::string_view> names{
      {Merge::count, "COUNT"}, {Merge::sum, "s_sum"}, {Merge::min, "MIN"}, {Merge::max, "MAX"}};
  const std::string call = fmt::format("{}({}{}){}", names.at(merge), is_distinct ? "DISTINCT " : "",
                                       collated(argument).sql, window != nullptr ? window->sql : "");
  return merge == Merge::count ? "s_from_native(" + call + ")" : call;
}

/// If the scan can compute all keys and arguments, it merges rows first, and SQLite only combines what that leaves. The
/// argument of a DISTINCT aggregate is one more key for the scan.
void Translator::begin_in_scan(Level& level) {
  const Source* const source = level.lone_scan();
  const auto computes = [&](const Term& term) { return source->computes(term); };
  const auto can_begin = [&](const Aggregate& one) { return one.merge && computes(one.argument); };
  if (source == nullptr || !source->scan || !std::ranges::all_of(level.keys, computes) ||
      !std::ranges::all_of(level.aggregates, can_begin)) {
    return;
  }
  ScanPlan& plan = scans_[*source->scan];
  plan.columns.clear();
  plan.is_read_often = level.key_sets.size() > 1;
  const auto add_column = [&](const Term& term, Merge merge) {
    plan.columns.push_back(term.node);
    plan.merges.push_back(merge);
    return Term{fmt::format("t{}.c{}", source->id, plan.columns.size() - 1), term.type, "", "", "", term.node};
  };
  for (Term& key : level.keys) key = add_column(key, Merge::key);
  for (Aggregate& one : level.aggregates) {
    if (one.is_distinct && one.merge)
      one.sql = aggregate_sql(*one.merge, true, add_column(one.argument, Merge::key), nullptr);
  }
  for (Aggregate& one : level.aggregates) {
    if (one.is_distinct || !one.merge) continue;
    const Term partial = add_column(one.argument, *one.merge);
    one.sql = one.merge == Merge::count ? fmt::format("coalesce(s_sum({}), {})", partial.sql, whole(0).sql)
                                        : aggregate_sql(*one.merge, false, partial, nullptr);
  }
}

std::string Translator::grouped_rows() {
  Level& level = levels_.back();
  level.reads_groups = false;
  begin_in_scan(level);
  const std::string rows = from_and_where();
  std::string sql;
  for (const KeySet& set : level.key_sets) {
    sql += sql.empty() ? "SELECT COUNT(*)" : " UNION ALL SELECT COUNT(*)";
    for (std::size_t index = 0; index < level.keys.size(); ++index) {
      sql += fmt::format(", {} AS k{}", set.contains(index) ? level.keys[index].sql : "NULL", index);
    }
    for (std::size_t index = 0; index < level.aggregates.size(); ++index) {
      sql += fmt::format(", {} AS a{}", level.aggregates[index].sql, index);
    }
    for (std::size_t index = 0; index < level.groupings.size(); ++index) {
      std::int64_t bits = 0;
      for (const std::size_t key : level.groupings[index]) bits = 2 * bits + (set.contains(key) ? 0 : 1);
      sql += fmt::format(", {} AS f{}", whole(bits).sql, index);
    }
    sql += rows;
    const char* before = " GROUP BY ";
    for (const std::size_t key : set) sql += std::exchange(before, ", ") + sort_sql(level.keys[key]);
    // As in NiFi, a ROLLUP of no rows has no total.
    if (set.empty() && level.key_sets.size() > 1) sql += " HAVING COUNT(*) > 0";
    sql = bounded(std::move(sql));
  }
  return fmt::format(" FROM ({}) g{}", sql, level.id);
}

}  // namespace sluice::query_module::sql
