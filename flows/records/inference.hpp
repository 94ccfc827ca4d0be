#pragma once

#include <memory>

#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {

/// Whether a format's scalars have kinds of their own, as in JSON, or are all strings, as in CSV and XML.
enum class Typing { typed, textual };

/// Finds the schema that a run of records share. Fields come in the order in which they were first seen, and all are
/// nullable. A string becomes something else only if its text survives that: `01234`, `+1` and `TRUE` stay strings,
/// which are marked with the kind that they are compared as.
class SchemaInference {
 public:
  /// With a pattern in `formats`, strings that fit it are moments.
  SchemaInference(Typing typing, ValueFormats formats);
  ~SchemaInference();

  /// Throws Error past `max_fields`.
  void add(const Value& object);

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

/// Gives, in place, the strings of an object the kinds that an SchemaInference with the same settings found for them.
/// Where it found an array and the object has a lone value, as in XML, that becomes an array.
void apply_inferred(const Schema& schema, Typing typing, const ValueFormats& formats, Value& object, Arena& arena);

}  // namespace sluice::records
