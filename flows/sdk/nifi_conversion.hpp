#pragma once

// What NifiPredecessor::convert may do to a processor that is being imported.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/nifi_mapping.hpp>

namespace sluice {

/// One processor of a removed type while the importer converts it. It is valid only during NifiPredecessor::convert.
class NifiConversion {
 public:
  using Properties = std::vector<PropertyValue>;

  virtual ~NifiConversion() = default;

  /// Removes a property and returns its value, or `otherwise` if it has none.
  virtual std::string take(std::string_view key, std::string_view otherwise) = 0;
  std::string take(std::string_view key) { return take(key, ""); }

  virtual void set(const std::string& property, const std::string& value) = 0;

  /// Adds a service that is named after the processor and `role`. Returns the value for a property that refers to it.
  virtual std::string add_service(std::string_view role, const std::string& type, const Properties& properties) = 0;

  /// Inserts a processor, named after this one and `role`, between `relationship` and its connections. Those then start
  /// at the new processor's `success`. Does nothing if the relationship is not connected.
  virtual void insert_after(const std::string& relationship, std::string_view role, const std::string& type,
                            const Properties& properties) = 0;

  virtual void warn(std::string_view message) = 0;
  /// Reports as an error that the property `key` cannot be imported.
  virtual void refuse(std::string_view key, std::string_view advice) = 0;
};

}  // namespace sluice
