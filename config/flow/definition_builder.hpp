#pragma once

#include <string>

#include <sluice/config/flow/flattened_flow.hpp>

namespace sluice::config {

/// Builds Node::definition for a processor, port or service.
class DefinitionBuilder {
 public:
  /// With the values of the parameters that it names, and without what is only for people or for its routes.
  explicit DefinitionBuilder(const FlattenedFlow::Component& part);

  /// The same surroundings, which now add what they are asked for. This must outlive them.
  SetupContext recording(SetupContext surroundings);

  const std::string& text() const { return text_; }

 private:
  void add(const Json& json, const Parameters& parameters);

  std::string text_;
};

}  // namespace sluice::config
