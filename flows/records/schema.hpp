#pragma once

// Schemas: the names and types of a record's fields. They follow Avro's type system, and are parsed from and printed as
// Avro's JSON.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/flows/records/value.hpp>

namespace sluice::records {

/// How many fields a schema may have, with those of its nested records.
inline constexpr std::size_t max_fields = 100'000;

class Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

// clang-format off
enum class TypeKind : std::uint8_t {
  unknown,  // only nulls were seen; a string wherever a type must be named
  boolean, int32, int64, float32, float64, decimal,
  string, enumeration, uuid, bytes, fixed,
  date, time, timestamp,
  array, map, record, choice,
};
// clang-format on

struct Type {
  TypeKind kind = TypeKind::unknown;
  bool is_nullable = true;

  /// An array's or a map's one type of item, or a choice's options, none of which is a choice.
  std::vector<Type> items;
  /// In a recursive schema, a reference to an enclosing record does not own it: keep the outermost schema alive.
  SchemaPtr record;

  std::uint32_t precision = 0;  ///< of a decimal
  std::uint32_t scale = 0;      ///< a decimal's digits after the point; for a time or timestamp 3, 6 or 9 (0 means 3)
  std::uint32_t size = 0;       ///< of a `fixed`, and of a decimal that Avro stores in one
  std::string name;             ///< the full name of those, and of an enumeration
  std::vector<std::string> symbols;

  /// A number keeps its digits under an inferred float64. Under an explicit one, it gets the digits of the nearest
  /// double.
  bool is_inferred = false;

  /// Set if inference marked some of its strings with Value::compared_as(). It is the kind of number, or `boolean`,
  /// that all its values stand for, or `choice` if they have none in common.
  TypeKind compared_as = TypeKind::unknown;

  /// Of a record, an enumeration or a `fixed` that Avro's JSON states: the tag of its name, then those of its aliases.
  std::vector<AvroTag> avro_tags;
  /// The symbol that an enumeration uses for one that it does not have.
  std::optional<std::string> default_symbol;
};

struct Field {
  std::string name;
  Type type;
  std::vector<std::string> aliases;
  /// The value for a record that lacks the field, encoded as Avro encodes defaults.
  std::optional<std::string> default_json;
};

/// The type of a record. Immutable once shared.
class Schema {
 public:
  struct Label {
    std::string name = "nifiRecord";
    std::string space = "org.apache.nifi";
    std::string registered_name;  ///< its name in a schema registry, if it came from one
    std::string avro_text;        ///< the text that it was parsed from, if any
    bool is_inferred = false;
  };

  /// Throws Error if two fields have one name.
  explicit Schema(std::vector<Field> fields);
  Schema(std::vector<Field> fields, Label label);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  const std::vector<Field>& fields() const { return fields_; }
  const Label& label() const { return label_; }

  /// The index of the field with that name or alias.
  std::optional<std::size_t> find(std::string_view name) const;
  /// The same, but quick if it is the field at `guess`.
  std::optional<std::size_t> find(std::string_view name, std::size_t guess) const {
    if (guess >= fields_.size()) return find(name);
    const std::string_view own = fields_[guess].name;
    return own.size() == name.size() && (own.data() == name.data() || own == name) ? guess : find(name);
  }

  /// Null if the field has no default. Copy a container before changing it.
  const Value& default_of(std::size_t index) const { return defaults_[index]; }

  /// Whether an object has just these fields, in this order.
  bool is_order_of(const Value& object) const;

  /// Sets `values` to one for each field: the object's member, or else a null pointer.
  void align(const Value& object, std::vector<const Value*>& values) const;

 private:
  friend class AvroSchemaParser;
  void define(std::vector<Field> fields);

  std::vector<Field> fields_;
  Label label_;
  std::unordered_map<std::string_view, std::size_t> index_;
  std::vector<Value> defaults_;
  Arena arena_;
};

/// For messages: "an int", "a decimal(10,2)".
std::string describe(const Type& type);

/// A type that holds the values of both: the wider number, a record with the fields of both, or else a choice.
Type merge(const Type& one, const Type& other);
/// Returns `one` itself if the other adds nothing to it.
SchemaPtr merge(const SchemaPtr& one, const SchemaPtr& other);

/// From Avro's JSON, which must describe a record. Throws Error.
SchemaPtr parse_avro_schema(std::string_view text, std::string_view registered_name = {});

/// As Avro's JSON: the text that it came from, if it did. Names that Avro does not allow are left as they are.
std::string to_avro_text(const Schema& schema);

}  // namespace sluice::records
