#pragma once

// Builds the fingerprint of a processor, port or service. A reload compares fingerprints to tell which components have
// changed and must be restarted.

#include <string>

#include <sluice/config/flow/flattened_flow.hpp>

namespace sluice::config {

/// Builds the text of Node::definition or FlowService::definition.
class DefinitionBuilder {
 public:
  /// Takes in the component's JSON and the values of the parameters that it uses. Leaves out the keys that need no
  /// restart, such as `comment` and `terminate`.
  explicit DefinitionBuilder(const FlattenedFlow::Component& part);

  /// Returns a context that adds each service that it finds to the fingerprint. This builder must outlive it.
  SetupContext recording(SetupContext context);

  /// Takes in a hash of what the constructor has found outside the flow, such as a script's file.
  void add_remembered(const Setup& setup);

  const std::string& text() const { return text_; }

 private:
  void add(const Json& json, const Parameters& parameters);

  std::string text_;
};

}  // namespace sluice::config
