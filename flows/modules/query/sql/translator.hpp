#pragma once

// The recursive-descent parser behind translate(), which emits SQLite's SQL as it goes. selects.cpp has the clauses,
// terms.cpp the operators, and calls.cpp the functions.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/modules/query/sql/translation.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {

/// A translated expression.
struct Term {
  std::string sql;
  records::Type type;
  std::string name;       ///< if it is just a column
  std::string ungrouped;  ///< a column in it that is neither grouped by nor within an aggregate

  bool is(records::TypeKind kind) const { return type.kind == kind; }
  /// Whether it has strings that are compared as numbers or booleans.
  bool has_typed_strings() const { return type.compared_as != records::TypeKind::unknown; }
  /// Whether it has both booleans and such strings.
  bool mixes_booleans() const {
    return has_typed_strings() && std::ranges::count(type.items, records::TypeKind::boolean, &records::Type::kind) > 0;
  }
  records::TypeKind compared_as() const { return has_typed_strings() ? type.compared_as : type.kind; }
  bool is_integer() const {
    return compared_as() == records::TypeKind::int32 || compared_as() == records::TypeKind::int64;
  }
  bool is_number() const {
    return compared_as() >= records::TypeKind::int32 && compared_as() <= records::TypeKind::decimal;
  }
};

using Terms = std::vector<Term>;

/// A translated table or query.
struct Relation {
  std::string sql;
  std::vector<records::Field> columns;
  bool is_open = false;  ///< any name is a column
};

class Translator {
 public:
  Translator(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables)
      : tokens_(query, inputs.values), inputs_(inputs), tables_(tables) {}

  Translation run();

 private:
  struct Source {
    std::string name;
    std::string alias;  ///< in SQLite
    Relation relation;
  };

  /// One SELECT.
  struct Level {
    std::vector<Source> sources;
    std::set<std::string> keys;
    bool is_aggregate = false;
    std::string ungrouped;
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

  Relation query();
  Relation combination(bool is_intersection);
  Relation select(bool may_order);
  void skip_select_list();
  Terms select_list(Relation& result);
  std::string from();
  std::string source();
  std::string order_by(const std::vector<records::Field>& outputs);
  std::string limit();
  std::string alias();
  Term output(Term term);
  Term column();
  std::optional<Term> find_column(const Level& level, const std::optional<std::string>& table, const std::string& name);
  bool is_at_query() const { return tokens_.is_at("SELECT") || tokens_.is_at("WITH"); }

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

  Term call();
  Term cast();
  Term trim();
  Term record_path(const std::string& name);
  Term aggregate(const std::string& name);
  Term window();
  Term function(const std::string& name, Terms arguments);
  Term extract(std::string_view unit, const Term& temporal);

  /// `pattern` has `{}` for each operand.
  Term make(std::string_view pattern, const Terms& operands, records::Type type);
  Term apply(std::string_view operation, const Terms& operands, records::Type type);
  Term literal(const records::Value& value);
  Term whole(std::int64_t number) { return literal(records::Value::number(std::to_string(number))); }
  Term comparison(std::string_view operation, Terms operands);
  Term arithmetic(std::string_view operation, const Term& one, const Term& other);
  Term as_condition(const Term& term);
  Term as_text(const Term& term);
  /// The term as SQLite is to sort and group it.
  Term collated(const Term& term);

  static std::string bounded(std::string sql);
  /// The type of sums and products of these.
  static records::Type number_type(const Term& one, const Term& other, bool is_product = false);
  static records::Type real_type() { return {.kind = records::TypeKind::float64, .is_inferred = true}; }

  Tokens tokens_;
  const Inputs& inputs_;
  const std::vector<TableSchema>& tables_;
  std::vector<Level> levels_;
  std::vector<Source> views_;  ///< from WITH
  std::map<std::string, std::size_t, std::less<>> parameters_;
  std::size_t aliases_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace sluice::query_module::sql
