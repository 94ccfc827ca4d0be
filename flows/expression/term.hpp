#pragma once

// The compiled form of an expression. It does not change once it is built, so threads share it.

#include <cstdint>
#include <vector>

#include <sluice/flows/expression/function.hpp>
#include <sluice/flows/expression/value.hpp>
#include <sluice/flows/model/attributes.hpp>

namespace sluice {
class FlowFile;
}

namespace sluice::expression {

/// Reads a property of a flowfile that expressions name like an attribute, such as `fileSize`.
using FlowFileProperty = std::int64_t (*)(const FlowFile&);

/// Null if the name is an attribute's.
FlowFileProperty find_flowfile_property(std::string_view name);

struct Term;

struct Call {
  const Function* function;
  std::vector<Term> arguments;
  Type subject_type;
  Prepared prepared;
};

/// A compiled expression: a first value, and the calls that it then passes through. They form a list and not a tree,
/// so only nesting takes stack. A term owns none of its text.
struct Term {
  enum class Origin : std::uint8_t {
    constant,   ///< `value`
    attribute,  ///< the attribute `key`, or `value` if it is absent
    property,   ///< what `property` reads
    indirect,   ///< the attribute that the one item of `parts` names
    joined,     ///< the texts of `parts`, end to end
    each,       ///< the one item of `parts`, whose first call selects several values
  };

  bool is_constant() const { return origin == Origin::constant && calls.empty(); }

  /// Whether it reads an attribute by name, and its first call does not provide for null.
  bool needs_attribute() const;

  Origin origin = Origin::constant;
  Type type = Type::text;   ///< of the result
  Type wanted = Type::any;  ///< as an argument, what its function takes
  bool is_ready = false;    ///< as an argument, it is `value`, already converted
  Value value;
  AttributeKey key{""};
  FlowFileProperty property = nullptr;
  std::vector<Term> parts;
  std::vector<Call> calls;
};

}  // namespace sluice::expression
