#pragma once

// Turns a worker's description of a type into a Spec. docs/internals/worker-protocol.md lists a description's keys.

#include <string>
#include <string_view>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::script_module {

struct TypeDescription {
  enum class Input { required, allowed, forbidden };

  /// It lacks `create` and `create_service`. A property has its display name, and its key is in `nifi.new_keys`.
  Spec spec;
  std::string class_name;
  Input input = Input::allowed;
  bool is_stateful = false;
  bool is_serial = false;
  bool triggers_when_empty = false;
  bool has_dynamic_relationships = false;
};

/// A key that is absent counts as empty or false. The Spec checks only what needs no code: the rest is for the
/// worker's `check`, such as whether a required property that depends on another is set.
TypeDescription read_description(const json::Value& description);

/// The name by which the code knows a property of such a Spec. A dynamic property's name comes back as it is.
std::string key_of(const Spec& spec, std::string_view property);

/// The Spec's name for a property that the code names by its key.
std::string property_of(const Spec& spec, std::string_view key);

}  // namespace sluice::script_module
