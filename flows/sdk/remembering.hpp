#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice {

/// A second base class for a sink that has one small record to keep through a restart. Unlike Step::state(), the record
/// is committed apart from any flowfile, so the sink may run as several tasks. Both calls must be thread-safe.
class Remembering {
 public:
  virtual ~Remembering() = default;

  /// Called before the first flowfile, if a record has been stored.
  virtual void recall(std::string_view record) const = 0;

  /// The record to store, if it has changed since the last call.
  virtual std::optional<std::string> changed_record() const = 0;
};

}  // namespace sluice
