#pragma once

// Expressions over the fields of one record, which a scan computes without SQLite.

#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/operations.hpp>

namespace sluice::query_module::sql {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

/// Immutable once shared.
struct Node {
  enum class Kind : std::uint8_t {
    field,
    literal,
    call,
    all,     ///< AND
    any,     ///< OR
    choose,  ///< CASE: a condition and a value in turn, and perhaps a last value
    coalesce,
  };

  static NodePtr of_field(const records::Schema& schema, std::size_t index);
  static NodePtr of_literal(const records::Value& value);

  Kind kind = Kind::literal;
  std::size_t depth = 1;
  const Operation* operation = nullptr;
  std::vector<NodePtr> operands;

  std::size_t field = 0;
  bool is_choice = false;    ///< the field's type
  bool has_numbers = false;  ///< among the options of that choice

  records::Value value;
  records::Arena arena;  ///< holds `value`
};

/// Not thread-safe. Any call throws Error.
class Evaluator {
 public:
  /// Both must outlive it.
  Evaluator(const records::Schema& schema, const records::ValueFormats& formats) : schema_(schema), formats_(formats) {}

  /// Invalidates all earlier results.
  void load(const records::Record& record);

  records::Value evaluate(const Node& node) { return node.kind == Node::Kind::field ? field(node) : compute(node); }

  /// The steps of work since the last call.
  std::uint64_t take_steps() { return std::exchange(steps_, 0); }

 private:
  const records::Value* find(std::size_t index);
  records::Value field(const Node& node);
  records::Value compute(const Node& node);
  records::Value call(const Node& node);
  records::Value connect(const Node& node, bool deciding);

  const records::Schema& schema_;
  const records::ValueFormats& formats_;
  records::Value fields_;
  std::vector<std::size_t> places_;  ///< for each field, which member it was when it was last found
  std::vector<const records::Value*> aligned_;
  bool is_aligned_ = false;
  std::vector<records::Value> stack_;
  records::Arena arena_;
  std::uint64_t steps_ = 0;
};

}  // namespace sluice::query_module::sql
