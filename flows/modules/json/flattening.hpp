#pragma once

// The two conversions of FlattenJson: from `{"a": {"b": 1}}` to `{"a.b": 1}`, and back.

#include <string>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module {

/// How a flat object's names encode the path to each value.
struct FlatNames {
  enum class Arrays {
    bracketed,        ///< `a[0].b`
    separated,        ///< `a.0.b`
    kept,             ///< they stay arrays, and the objects in them are flattened
    kept_if_scalars,  ///< and otherwise bracketed
  };

  std::string separator;
  Arrays arrays = Arrays::kept;
  /// Whether a name with the separator or a bracket in it is written as it is, and not as `["a.b"]`.
  bool ignores_reserved = false;
};

/// Both take the reader's next value, and throw Error. Only unflatten() holds a whole object in memory.
void flatten(json::Reader& reader, const FlatNames& names, json::JsonWriter& writer);
void unflatten(json::Reader& reader, const FlatNames& names, json::JsonWriter& writer);

}  // namespace sluice::json_module
