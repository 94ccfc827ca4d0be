#pragma once

// Jolt, the language for transforming JSON. docs/reference/jolt.md describes it. Processors need only this header.

#include <memory>
#include <string_view>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module {

/// A compiled transformation. Cheap to copy, and safe to use from several threads.
class Jolt {
 public:
  /// `operation` is `chain`, or a name that a chain may use. `spec` is JSON, with comments allowed. Throws Error.
  Jolt(std::string_view operation, std::string_view spec);

  /// Throws Error if the spec refers to what the document does not have, or if the result passes a limit.
  json::Value apply(json::Value document) const;

  /// The parts of a document that apply() can read. Null if that may be any.
  const json::Projection* input() const;

 private:
  struct Chain;
  std::shared_ptr<const Chain> chain_;
};

}  // namespace sluice::json_module
