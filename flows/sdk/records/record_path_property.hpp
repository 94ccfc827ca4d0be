#pragma once

// Reads properties whose values are RecordPaths, which may contain expressions.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/records/path/record_path.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {

/// One such property. The result of an expression between quotes is always text, and cannot end the quotes. Immutable,
/// and safe to use from several threads.
class RecordPathProperty {
 public:
  /// Refuses a constant path that is not valid.
  RecordPathProperty(Setup& setup, std::string name);

  /// All dynamic properties. Refuses a processor that has none, unless `may_be_none`.
  static std::vector<RecordPathProperty> dynamic(Setup& setup, bool may_be_none = false);

  const std::string& name() const { return name_; }

  /// The path for one flowfile. Throws Error if it is not valid.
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
