#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/records/path/record_path.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {

/// A property whose value is a RecordPath. What an expression yields between quotes is text, and cannot end them.
class RecordPathProperty {
 public:
  /// Refuses a constant path that is not valid.
  RecordPathProperty(Setup& setup, std::string name);

  /// Those that the user named, of which there must be one unless `may_be_none`.
  static std::vector<RecordPathProperty> dynamic(Setup& setup, bool may_be_none = false);

  const std::string& name() const { return name_; }

  /// Throws Error.
  RecordPath of(const FlowFile& flowfile) const;

 private:
  std::string name_;
  std::vector<Expression> pieces_;
  std::optional<RecordPath> fixed_;
};

std::vector<RecordPath> record_paths_of(const std::vector<RecordPathProperty>& properties, const FlowFile& flowfile);

/// The type of a whole record, for a PathSubject.
inline Type record_type(SchemaPtr schema) { return {.kind = TypeKind::record, .record = std::move(schema)}; }

}  // namespace sluice::records
