#pragma once

// Schema inference: finds a schema that fits all the records of a flowfile, without changing any value's text.

#include <memory>

#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {

/// Whether a format's scalars have kinds of their own, as in JSON, or are all strings, as in CSV and XML.
enum class Typing { typed, textual };

/// Fields come in the order in which they were first seen, and all are nullable. A string gets another type only if it
/// would be printed back with the same text. So `01234`, `+1` and `TRUE` stay strings, marked with the kind that they
/// are compared as. Not thread-safe.
class SchemaInference {
 public:
  /// With a pattern in `formats`, strings that fit it are temporal values.
  SchemaInference(Typing typing, ValueFormats formats);
  ~SchemaInference();

  /// Throws Error past `max_fields`.
  void add(const Value& object);

  /// Adds all that another inference with the same settings has seen, as if that came now. Throws as above.
  void add(const SchemaInference& later);

  /// An inference that has seen the same, and notes whether anything that is added to it changes the schema.
  std::unique_ptr<SchemaInference> watched_copy() const;
  bool has_changed() const;

  /// If the only change is that top-level columns of words have gained Type::compared_as, clears has_changed() and
  /// returns true. Of the earlier values, only codes such as `1e5` would be marked now, which matters to SQL alone.
  bool accept_new_comparisons();

  /// With those of nested records.
  std::size_t field_count() const;

  SchemaPtr schema() const;
  Type type() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The type of one value as it stands.
Type type_of(const Value& value);

/// Whether apply_inferred() has anything to do.
bool inference_changes_kinds(Typing typing, const ValueFormats& formats);

/// Converts an object's strings, in place, to the kinds that a SchemaInference with the same settings found for them.
/// Where the schema has an array and the object a single value, as happens in XML, the value becomes an array.
void apply_inferred(const Schema& schema, Typing typing, const ValueFormats& formats, Value& object, Arena& arena);

}  // namespace sluice::records
