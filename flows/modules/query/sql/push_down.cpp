// Gives the parts of WHERE and ON to the scans that can test them, and finds the keys of hash joins.

#include <algorithm>
#include <span>

#include <sluice/flows/modules/query/sql/translator.hpp>

namespace sluice::query_module::sql {
namespace {

/// SQLite allows a function 127 arguments.
constexpr std::size_t max_join_keys = 100;

void add_conjuncts(const Term& condition, Terms& conjuncts) {
  if (!condition.conjuncts) return conjuncts.push_back(condition);
  for (const Term& part : *condition.conjuncts) add_conjuncts(part, conjuncts);
}

Terms conjuncts_of(const Term& condition) {
  Terms conjuncts;
  add_conjuncts(condition, conjuncts);
  return conjuncts;
}

/// Whether only some of its values may be temporal, so that each pair decides how it is compared.
bool may_be_temporal(const Term& term) {
  const bool is_field = term.node && term.node->kind == Node::Kind::field;
  return (term.is(records::TypeKind::unknown) && !is_field) ||
         std::ranges::any_of(term.type.items,
                             [](const records::Type& item) { return Term{.type = item}.is_temporal(); });
}

}  // namespace

void Translator::add_where(const Term& condition) {
  Level& level = levels_.back();
  const Terms conjuncts = conjuncts_of(condition);
  for (const Term& conjunct : conjuncts) {
    const auto tester = std::ranges::find_if(
        level.sources, [&](const Source& source) { return !source.is_optional && source.computes(conjunct); });
    // The tests on one table keep their order, since an earlier one may keep a later one from failing.
    const bool must_wait = level.sources.size() == 1 && !level.conditions.empty();
    if (tester != level.sources.end() && tester->scan && !must_wait) {
      scans_[*tester->scan].filters.push_back(conjunct.node);
    } else {
      level.conditions.push_back(conjunct.sql);
    }
  }
  for (Source& source : level.sources) {
    if (!source.is_optional) add_join_key(source, conjuncts, level.conditions);
  }
}

void Translator::add_on(const Term& condition) {
  Source& source = levels_.back().sources.back();
  const bool keeps_unmatched = source.join == "RIGHT" || source.join == "FULL";
  const Terms conjuncts = conjuncts_of(condition);
  for (const Term& conjunct : conjuncts) {
    if (!keeps_unmatched && source.scan && source.computes(conjunct)) {
      scans_[*source.scan].filters.push_back(conjunct.node);
    } else {
      source.conditions.push_back(conjunct.sql);
    }
  }
  add_join_key(source, conjuncts, source.conditions);
}

/// Converts the two sides of an `=` as it would itself, where equality_hash() needs that.
bool Translator::make_hashable(Term& one, Term& other) {
  const auto convert = [&](std::string_view operation) {
    one = apply(operation, {one}, {});
    other = apply(operation, {other}, {});
    return true;
  };
  if (one.is(records::TypeKind::time) || other.is(records::TypeKind::time)) return convert("time");
  if (one.is_temporal() || other.is_temporal()) return convert("timestamp");
  const auto needs_number = [](const Term& a, const Term& b) {
    return a.is_number() && !a.has_typed_strings() && !b.is_number();
  };
  if (needs_number(one, other) || needs_number(other, one)) return convert("number");
  return !may_be_temporal(one) && !may_be_temporal(other);
}

/// If the conditions say that values of the source equal values of earlier tables, adds the condition that their hashes
/// are equal. That follows from the others, which stay, and SQLite can look it up.
void Translator::add_join_key(Source& source, const Terms& conjuncts, std::vector<std::string>& conditions) {
  if (source.has_key || source.relation.is_open || !source.unnest_columns.empty()) return;
  Terms own;
  Terms earlier;
  const auto is_own = [&](const Term& term) {
    return source.scan ? source.computes(term) : term.reads_only(source.id);
  };
  const auto is_earlier = [&](const Term& term) { return !term.is_constant() && term.last_source < source.id; };
  // A key is null where a test before its `=` rejects the row, since that test may keep it from failing.
  const auto guarded = [&](const Term& key, const Term& equality, const auto& is_on_its_side) {
    if (key.node && key.node->kind == Node::Kind::field) return key;
    Terms parts;
    for (const Term& test : std::span(conjuncts.data(), &equality)) {
      if (!is_on_its_side(test)) continue;
      parts.push_back(negated(apply("is_true", {test}, {records::TypeKind::boolean})));
      parts.push_back(literal({}));
    }
    parts.push_back(key);
    return parts.size() > 1 ? chosen(parts, key.type) : key;
  };
  for (const Term& conjunct : conjuncts) {
    if (!conjunct.equal_sides || own.size() == max_join_keys) continue;
    Term one = conjunct.equal_sides->front();
    Term other = conjunct.equal_sides->back();
    if (one.last_source < other.last_source) std::swap(one, other);
    if (!is_own(one) || !is_earlier(other) || !make_hashable(one, other)) continue;
    own.push_back(guarded(one, conjunct, is_own));
    earlier.push_back(guarded(other, conjunct, is_earlier));
  }
  if (own.empty()) return;
  const auto hash = [&](const Terms& keys) { return make("s_hash(" + places(keys.size()) + ")", keys, {}).sql; };
  source.has_key = true;
  conditions.insert(conditions.begin(), fmt::format("t{}.k = {}", source.id, hash(earlier)));
  if (source.scan) {
    ScanPlan& plan = scans_[*source.scan];
    for (const Term& key : own) plan.join_keys.push_back(key.node);
    plan.is_read_often = true;
  } else {
    // SQLite makes an automatic index on `k`.
    source.relation.sql =
        fmt::format("(WITH keyed AS MATERIALIZED (SELECT *, {} AS k FROM {} t{}) SELECT * FROM keyed)", hash(own),
                    source.relation.sql, source.id);
  }
}

}  // namespace sluice::query_module::sql
