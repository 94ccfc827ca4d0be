#pragma once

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

/// Converts values to types. Only a float or a double rounds: nothing overflows or loses digits silently, and a decimal
/// has no exponent and no more than its scale. Null fits every type, so a format that cannot hold one must check.
/// What it makes lies in the arena, and the value that it is given stays as it was.
struct Coercion {
  const ValueFormats& formats;
  Arena& arena;

  /// If set, a value that does not fit stays as it is, and members that the schema lacks stay too, after the others.
  bool is_lenient = false;

  /// If set, strings come from a format that has nothing else, so a choice prefers any other option that suits.
  bool is_textual = false;

  /// Blank text is null for a number or a moment that may be null. Throws CoercionError.
  Value to(const Type& type, const Value& value) const;

  /// For a message about a value that does not fit: `"one" is not an int`.
  std::string why_not(const Type& type, const Value& value) const;

  /// An object with the schema's fields, in its order and by its names. One that is null or missing takes its
  /// default, if it has one. Throws CoercionError.
  Value to(const Schema& schema, const Value& object) const;

  /// Nothing if it does not fit. It is never lenient, and for a scalar much cheaper than a CoercionError.
  std::optional<Value> attempt(const Type& type, const Value& value) const;
};

/// Whether the value is of that type as it stands, all the way down. Null is if the type is nullable.
bool is_of(const Type& type, const Value& value);

/// For a choice, the first option that the value is_of(), though one that would round it or drop members comes last; or
/// else a null pointer. Any other type is its own option.
const Type* option_for(const Type& type, const Value& value);

}  // namespace sluice::records
