#pragma once

// What NifiPredecessor::convert may do to a processor that is being imported.

#include <optional>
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
  /// at the new processor's `success`. Does nothing if the relationship is not connected. A second call inserts its
  /// processor before the first one.
  virtual void insert_after(const std::string& relationship, std::string_view role, const std::string& type,
                            const Properties& properties) = 0;

  virtual void warn(std::string_view message) = 0;
  /// Reports as an error that the property `key` cannot be imported. For a disabled processor it is a warning.
  virtual void refuse(std::string_view key, std::string_view advice) = 0;

  virtual const std::string& id() const = 0;
  /// The release that wrote the export. XML from before 1.2 does not say, and counts as 1.0.
  virtual NifiVersion version() const = 0;

  /// The keys of the properties that have a value, and of the secrets whose value the export may have left out.
  virtual std::vector<std::string> keys() const = 0;
  /// A property's value, if it has one.
  virtual std::optional<std::string> find(std::string_view key) const = 0;
  /// The parameter's value, if the text is one reference to a parameter that is not secret. Or else the text.
  virtual std::string resolve(const std::string& text) = 0;
  /// Whether a property or an advanced rule anywhere in the export contains the text, such as an attribute's name.
  virtual bool is_mentioned(const std::string& text) = 0;

  /// Like add_service(), but processors of one group that ask for the same settings get one service. Each property in
  /// `unknown` becomes a parameter for which the user has to give a value.
  virtual std::string share_service(const std::string& name, const std::string& type, const Properties& properties,
                                    const std::vector<std::string>& unknown) = 0;

  /// As NifiPredecessor::relationships does, for a rename that has to come after insert_after().
  virtual void rename_relationships(const std::vector<NifiRename>& names) = 0;
};

}  // namespace sluice
