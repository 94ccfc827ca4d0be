#pragma once

// Converts the values of records to the types of a schema.

#include <optional>
#include <string>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {

/// A value that does not fit its type, or that a format cannot hold. The base of the record processors puts the
/// record's number and line before the message.
class CoercionError : public Error {
 public:
  /// `path` is a RecordPath such as `/items[2]/qty`, or empty for the value as a whole.
  CoercionError(std::string path, std::string problem)
      : Error(path.empty() ? problem : "field " + path + ": " + problem),
        path_(std::move(path)),
        problem_(std::move(problem)) {}

  const std::string& path() const { return path_; }
  const std::string& problem() const { return problem_; }

 private:
  std::string path_;
  std::string problem_;
};

/// Only a float or a double rounds: nothing overflows or loses digits silently, and a decimal has no exponent and no
/// more digits than its scale. Null fits every type, so a format that cannot hold null must check for it. New values
/// are stored in the arena, and the input is never changed.
struct Coercion {
  const ValueFormats& formats;
  Arena& arena;

  /// If set, a value that does not fit stays as it is, and members that the schema lacks stay too, after the others.
  bool is_lenient = false;

  /// Set it if the format has only strings, as CSV does. A choice then prefers any other option that fits to a string.
  bool is_textual = false;

  /// Blank text becomes null for a nullable number or temporal type. Throws CoercionError.
  Value to(const Type& type, const Value& value) const;

  /// For a message about a value that does not fit: `"one" is not an int`.
  std::string why_not(const Type& type, const Value& value) const;

  /// An object with the schema's fields, in its order and by its names. One that is null or missing takes its
  /// default, if it has one. Throws CoercionError.
  Value to(const Schema& schema, const Value& object) const;

  /// Returns nothing if the value does not fit. It ignores `is_lenient`. For a scalar it is much cheaper than catching
  /// CoercionError.
  std::optional<Value> attempt(const Type& type, const Value& value) const;
};

/// Whether the value, with all that is nested in it, already has that type. Null has it if the type is nullable.
bool is_of(const Type& type, const Value& value);

/// For a choice, returns the first option that the value is_of(), or a null pointer. An option that would round the
/// value or drop members is tried last. For any other type, returns that type.
const Type* option_for(const Type& type, const Value& value);

}  // namespace sluice::records
