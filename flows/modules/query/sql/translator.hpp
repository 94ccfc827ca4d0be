#pragma once

// The recursive-descent parser behind translate(), which emits SQLite's SQL as it goes. The comments in the class name
// the file that has each group of methods.

#include <deque>
#include <map>
#include <optional>
#include <set>

#include <sluice/flows/modules/query/sql/term.hpp>
#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/modules/query/sql/translation.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {

/// Looks for the exact name first, and then for one in any letter case.
std::optional<std::size_t> index_of(const std::vector<records::Field>& columns, std::string_view name);

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names);

class Translator {
 public:
  Translator(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables)
      : tokens_(query, inputs.values), inputs_(inputs), tables_(tables), needs_(tables.size()) {}

  Translation run();

 private:
  /// One table in a FROM.
  struct Source {
    std::string name;
    std::size_t id =
        0;  ///< it is `t` and this in SQLite. Later tables have higher ids, and so have those of subqueries
    Relation relation;
    std::optional<std::size_t> scan;          ///< if it is a table of records
    std::vector<std::string> unnest_columns;  ///< if it is an UNNEST: SQLite's names for its columns
    std::string join;                         ///< the words before JOIN
    std::vector<std::string> conditions;      ///< of its ON
    bool is_optional = false;                 ///< an outer join may put nulls in its place
    bool has_key = false;                     ///< its rows are looked up by their column `k`
    std::set<std::size_t> merged_columns;     ///< by USING

    /// Whether its scan can compute the term.
    bool computes(const Term& term) const { return scan && term.node && term.reads_only(id); }
  };

  struct SortKey {
    Term term;
    bool is_descending = false;
    bool has_nulls_first = false;
  };

  /// What the call of an aggregate has besides its arguments.
  struct AggregateOptions {
    bool is_distinct = false;
    std::vector<SortKey> order;
    std::optional<Term> filter;
    std::optional<Term> window;
  };

  struct Aggregate {
    std::string sql;
    std::optional<Merge> merge;  ///< if it is one that a scan can begin
    Term argument;
    bool is_distinct = false;
  };

  /// The indexes of the keys that a grouping set has.
  using KeySet = std::set<std::size_t>;

  /// One SELECT. One that aggregates becomes two: an inner one, named `g` and its id, makes the keys and aggregates of
  /// each group, and an outer one computes all else from those.
  struct Level {
    std::size_t id = 0;
    std::vector<Source> sources;
    Terms merged_columns;                 ///< by USING
    std::vector<std::string> conditions;  ///< those of WHERE that no scan has taken

    Terms keys;
    std::vector<KeySet> key_sets{{}};
    std::vector<Aggregate> aggregates;
    std::vector<std::vector<std::size_t>> groupings;  ///< the keys in each call of GROUPING
    bool is_aggregate = false;
    bool reads_groups = false;  ///< the parser is after GROUP BY, and outside any aggregate
    std::string ungrouped;

    std::map<std::string, std::size_t> windows;  ///< the position of each one's definition
    bool has_window_call = false;

    /// The table, if there is just one and its scan has all of WHERE.
    const Source* lone_scan() const {
      return sources.size() == 1 && sources.front().scan && conditions.empty() ? &sources.front() : nullptr;
    }
  };

  /// What the query reads of one table.
  struct TableNeeds {
    std::vector<NodePtr> fields;
    std::set<std::string> names;
    bool has_star = false;
  };

  /// Counts one level of nesting while it lives.
  class DepthGuard {
   public:
    explicit DepthGuard(Translator& translator);
    ~DepthGuard() { --depth_; }
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;

   private:
    std::size_t& depth_;
  };

  // selects.cpp
  Relation query();
  Relation combination(bool is_intersection);
  Relation values();
  Relation select(bool may_order);
  void skip_select_list();
  Terms select_list(Relation& result);
  void offer_to_scan(const Terms& items, bool is_distinct, bool is_ordered, Relation& result);
  std::vector<SortKey> sort_keys(const std::vector<records::Field>& outputs, const Terms& items = {});
  std::string order_by(const std::vector<SortKey>& keys);
  std::string limit();
  std::string alias();
  bool is_at_query() const { return tokens_.is_at_any({"SELECT", "WITH", "VALUES"}); }

  // sources.cpp
  void from();
  Source source();
  void open_table(Source& source);
  void unnest(Source& source);
  std::vector<std::string> name_list();
  void rename_columns(Relation& relation);
  void join_using(Source joined, const std::vector<std::string>& names);
  std::string from_and_where() const;
  Term term_of(const Source& source, std::size_t index);
  Terms all_columns(const std::optional<std::string>& table, Relation& result);
  Term column();
  std::optional<Term> find_column(const Level& level, const std::optional<std::string>& table, const std::string& name);

  // push_down.cpp
  void add_where(const Term& condition);
  void add_on(const Term& condition);
  void add_join_key(Source& source, const Terms& conjuncts, std::vector<std::string>& conditions);
  bool make_hashable(Term& one, Term& other);

  // grouping.cpp
  void group_by();
  std::vector<KeySet> grouping_element();
  KeySet key_group();
  Term grouping_call();
  Term add_aggregate(Aggregate aggregate, records::Type type);
  std::string aggregate_sql(Merge merge, bool is_distinct, const Term& argument, const Term* window);
  void begin_in_scan(Level& level);
  std::string grouped_rows();
  static Term from_groups(Term term, const Level& level);
  Term output(Term term);

  // aggregates.cpp
  std::optional<Term> aggregate_call(const std::string& name);
  bool is_at_windowed_call() const;
  AggregateOptions aggregate_options(bool is_distinct);
  Term aggregate(const std::string& name, const Terms& arguments, const AggregateOptions& options);
  Term reduce(Merge merge, const Term& argument, const AggregateOptions& options);
  Term collect(const Term& argument, const AggregateOptions& options);
  Term ordered_aggregate(const std::string& name, const Terms& arguments, AggregateOptions options);
  Term statistic(const std::string& name, const Terms& arguments, AggregateOptions options);

  // windows.cpp
  std::optional<Term> window_call(const std::string& name);
  bool is_at_window_clause() const;
  void window_clause();
  Term window();
  Term window_definition();
  std::string frame_bound(bool is_range, bool& has_offset);

  // temporal_terms.cpp
  std::optional<Term> temporal_call(const std::string& name);
  bool is_at_interval() const;
  Term interval();
  Term as_interval(Term parenthesized);
  Term shifted(const Term& one, const Term& other);
  Term rounded_to_unit(const Term& temporal, bool rounds_up);

  // terms.cpp
  Term expression();
  Term condition() { return as_condition(expression()); }
  Term connective(bool is_and);
  Term negation();
  Term predicate();
  Term is_test(const Term& subject);
  Term in_test(const Term& subject);
  Term like_test(const Term& subject);
  Term sum();
  Term product();
  Term operand();
  Term primary();
  Term case_term();
  Relation one_column();
  Terms list();

  // calls.cpp
  Term call();
  Term cast();
  Term trim();
  Term record_path(const std::string& name);
  Term function(const std::string& name, Terms arguments);

  // building_terms.cpp
  /// For a term that only SQLite can compute. `pattern` has `{}` for each operand.
  Term make(std::string_view pattern, const Terms& operands, records::Type type);
  Term make_node(std::string_view pattern, const Terms& operands, records::Type type, Node::Kind kind,
                 const Operation* operation = nullptr);
  Term apply(std::string_view operation, const Terms& operands, records::Type type);
  std::string parameter(std::string_view cell);
  Term literal(const records::Value& value);
  Term whole(std::int64_t number) { return literal(records::Value::number(std::to_string(number))); }
  Term connected(const Terms& conditions, bool is_and);
  Term negated(const Term& condition);
  Term is_null(const Term& term);
  /// A condition and a value in turn, and perhaps a last value.
  Term chosen(const Terms& parts, records::Type type);
  Term comparison(std::string_view operation, Terms operands);
  Term arithmetic(std::string_view operation, const Term& one, const Term& other);
  Term as_condition(const Term& term);
  Term as_text(const Term& term);
  Term numeric(const Term& term) { return apply("number", {term}, number_type(term, term)); }
  /// The term as SQLite is to sort and group it.
  Term collated(const Term& term);
  /// The same for a key of GROUP BY or ORDER BY, which no other term must match. It is faster for a field of text.
  std::string sort_sql(const Term& term);

  static std::string bounded(std::string sql);
  /// `{}` that many times.
  static std::string places(std::size_t count, std::string_view separator = ", ");
  /// The type of sums and products of these.
  static records::Type number_type(const Term& one, const Term& other, bool is_product = false);
  static records::Type real_type() { return {.kind = records::TypeKind::float64, .is_inferred = true}; }

  Tokens tokens_;
  const Inputs& inputs_;
  const std::vector<TableSchema>& tables_;
  std::vector<TableNeeds> needs_;
  std::vector<ScanPlan> scans_;
  std::deque<Level> levels_;
  std::vector<Source> views_;  ///< from WITH
  std::map<std::string, std::size_t, std::less<>> parameters_;
  std::size_t last_id_ = 0;
  std::size_t depth_ = 0;
  std::size_t built_bytes_ = 0;
  bool reads_clock_ = false;
};

}  // namespace sluice::query_module::sql
