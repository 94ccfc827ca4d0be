#pragma once

// Applies a RecordPath to a schema. A processor that removes, renames or adds fields thereby knows the schema of its
// output before the first record, and all other fields keep their types, defaults and order.

#include <span>
#include <vector>

#include <sluice/flows/records/path/record_path.hpp>

namespace sluice::records {

/// Derive from it, and override one of its two steps.
class SchemaEditor {
 public:
  /// A record on the way to a selected place, and its field that leads there.
  struct Holder {
    const Schema* record;
    const Field* field;
  };

  /// A place that the path can select.
  struct Selection {
    /// The path selects it wherever a record has it. Not so after a condition, an index or a map's key.
    bool is_certain = true;
    std::span<const Holder> holders;  ///< the outermost first
  };

  virtual ~SchemaEditor() = default;

  /// The schema after the edits, which is the same one if the path selects nothing in it. Keep the old one alive as
  /// long as the result. Returns null if only a record can tell what the path selects, as with `..` or a function. In a
  /// recursive schema, `//` does not enter a record for a second time. Throws Error.
  SchemaPtr apply(const RecordPath& path, const SchemaPtr& schema);

 protected:
  /// Called for the type of each selected place: a field, the items of an array or a map, or the whole record.
  virtual void edit_type(Type& /*type*/, const Selection& /*selection*/) {}

  /// Returns the fields that take the place of a selected one. Fields of the same name are then merged into one.
  virtual std::vector<Field> edit_field(Field field, const Selection& /*selection*/) { return {std::move(field)}; }

 private:
  class Walk;
};

}  // namespace sluice::records
