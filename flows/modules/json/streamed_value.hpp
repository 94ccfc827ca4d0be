#pragma once

// Builds the values of a large JSON record from a stream of tokens, with no tree between.

#include <memory_resource>
#include <vector>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::json_module {

/// A value and the memory that it points into. Small items take several times the size of their text, so they would
/// not fit in a record's Arena.
class StreamedValue {
 public:
  /// Reads the next value. Throws Error once its text passes `max_record_size`.
  explicit StreamedValue(json::Reader& reader);

  records::Value value() const { return value_; }

 private:
  class Builder;

  std::pmr::monotonic_buffer_resource memory_;
  std::vector<std::vector<records::Value>> long_arrays_;
  std::vector<std::vector<records::Member>> long_objects_;
  records::Value value_;
};

}  // namespace sluice::json_module
