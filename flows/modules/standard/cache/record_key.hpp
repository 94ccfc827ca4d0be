#pragma once

// The text by which DeduplicateRecord compares records.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::standard_module {

/// With paths, the key is each property's name and value with `~` between all, such as `city~Oslo~id~7`. Without, it
/// has the fields that are not null in the same form, in the order of their names. A backslash escapes `~` and itself,
/// and marks nulls and containers, so different values never make the same key. Not thread-safe.
class RecordKey {
 public:
  /// The properties must outlive it. Throws Error if a path is not valid.
  RecordKey(const std::vector<records::RecordPathProperty>& properties, const FlowFile& flowfile,
            records::SchemaPtr schema);

  /// Valid until the next call. Throws Error.
  std::string_view of(records::Record& record);

 private:
  void add_text(std::string_view text);
  void add_value(const records::Value& value);
  void add_members(const records::Value& object);

  const std::vector<records::RecordPathProperty>& properties_;
  std::vector<records::RecordPath> paths_;
  records::Type type_;
  std::vector<const records::Member*> sorted_;  ///< the members of the objects that are being added, the innermost last
  std::string key_;
};

}  // namespace sluice::standard_module
