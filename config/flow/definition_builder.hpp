#pragma once

#include <string>

#include <sluice/config/flow/flattened_flow.hpp>

namespace sluice {

/// Builds Node::definition for a processor, port or service.
class Definition {
 public:
  /// With the values of the parameters that it names, and without what is only for people or for its routes.
  explicit Definition(const Outline::Part& part);

  /// The same surroundings, which now add what they are asked for. This must outlive them.
  Surroundings noting(Surroundings surroundings);

  const std::string& text() const { return text_; }

 private:
  void add(const Json& json, const Parameters& parameters);

  std::string text_;
};

}  // namespace sluice
