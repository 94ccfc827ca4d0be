#pragma once

// The values of a statement's `?`, from `sql.args.N.type`, `sql.args.N.value` and `sql.args.N.format`.

#include <deque>
#include <span>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::sql_module {

/// The rules for dynamic properties that give arguments.
PropertySpec argument_property();

/// Those properties. It refuses any other name.
AttributeMap read_argument_properties(Setup& setup);

/// Not thread-safe.
class ArgumentReader {
 public:
  /// `properties` stand in for attributes that a flowfile lacks. No message shows their values.
  explicit ArgumentReader(AttributeMap properties = {}) : properties_(std::move(properties)) {}

  /// Reads from N = 1 until a type is missing. A missing value is null. `flowfile` is null in a source. The result is
  /// valid until the next call. Throws Error.
  std::span<const Parameter> read(const FlowFile* flowfile);

 private:
  struct Names {
    AttributeName type;
    AttributeName value;
    AttributeName format;
  };

  AttributeMap properties_;
  std::deque<Names> names_;
  std::vector<Parameter> arguments_;
  records::Arena arena_;
};

}  // namespace sluice::sql_module
