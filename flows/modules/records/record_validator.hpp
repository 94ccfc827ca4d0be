#pragma once

// The checks of ValidateRecord, and the report of what they found. Not thread-safe.

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {

/// One reason for which a record is invalid.
struct FieldViolation {
  enum class Kind : std::uint8_t { missing, extra, mistyped };

  Kind kind;
  std::string path;
  std::string problem;
};

/// Finds every reason for which a record does not fit a schema.
class RecordValidator {
 public:
  struct Rules {
    bool allows_extra_fields = true;
    bool is_strict = true;  ///< so a value must be of its type, and not just convert to it
  };

  explicit RecordValidator(Rules rules) : rules_(rules) {}

  /// Empty for a valid record. It stays valid until the next call.
  std::span<const FieldViolation> violations_of(const records::Schema& schema, const records::Value& fields,
                                                const records::Coercion& coercion);

 private:
  bool check(const records::Schema& schema, const records::Value& object);
  bool check_field(const records::Field& field, const records::Value& value);
  bool fits(const records::Type& type, const records::Value& value);
  bool note(FieldViolation::Kind kind, std::string_view name, std::string problem);

  Rules rules_;
  const records::Coercion* coercion_ = nullptr;
  std::string path_;
  std::vector<FieldViolation> violations_;
};

/// Why the invalid records of one flowfile are invalid.
class ValidationReport {
 public:
  /// It keeps the reasons of this many records, or fewer if they are long.
  static constexpr std::size_t max_reasons = 1000;

  /// `reason` is a line, which starts with the record's place.
  void add(std::string_view reason, std::span<const FieldViolation> violations);

  std::uint64_t count() const { return count_; }

  /// The reasons that were kept, and then a line that counts the others and ends with `advice`.
  std::string reasons(std::string_view advice) const;

  /// The faulty fields of all records, in NiFi's exact wording, because flows parse it.
  std::string summary() const;

 private:
  std::uint64_t count_ = 0;
  std::uint64_t kept_ = 0;
  std::string reasons_;
  std::set<std::string> missing_;
  std::set<std::string> extra_;
  std::set<std::string> mistyped_;
};

}  // namespace sluice::records_module
