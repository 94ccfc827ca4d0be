#include <algorithm>

#include <fmt/ranges.h>

#include <sluice/flows/modules/records/record_validator.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {

using namespace records;

namespace {

constexpr ByteSize max_reasons_size = kibibytes(256);

}  // namespace

std::span<const FieldViolation> RecordValidator::violations_of(const Schema& schema, const Value& fields,
                                                               const Coercion& coercion) {
  coercion_ = &coercion;
  violations_.clear();
  check(schema, fields);
  return violations_;
}

bool RecordValidator::note(FieldViolation::Kind kind, std::string_view name, std::string problem) {
  violations_.push_back({kind, fmt::format("{}/{}", path_, name), std::move(problem)});
  return false;
}

bool RecordValidator::check(const Schema& schema, const Value& object) {
  const std::size_t violations_before = violations_.size();
  std::vector<const Value*> values;
  schema.align(object, values);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Field& field = schema.fields()[index];
    if (values[index] != nullptr && !values[index]->is_null()) {
      check_field(field, *values[index]);
    } else if (!field.type.is_nullable && !field.default_json) {
      note(FieldViolation::Kind::missing, field.name, "it has no value, and its type does not allow null");
    }
  }
  for (const Member& member : rules_.allows_extra_fields ? std::span<Member>() : object.members()) {
    // Rows that were set aside in a format with no ragged rows have such a field, which is null once they are
    // corrected.
    if (member.value.is_null() && member.name.starts_with(surplus_field_prefix)) continue;
    if (!schema.find(member.name)) note(FieldViolation::Kind::extra, member.name, "it is not in the schema");
  }
  return violations_.size() == violations_before;
}

bool RecordValidator::check_field(const Field& field, const Value& value) {
  const std::size_t size = path_.size();
  if (value.is_container()) path_.append("/").append(field.name);
  const bool is_valid = fits(field.type, value);
  path_.resize(size);
  // A nested record's violations are reported field by field.
  if (is_valid || (field.type.record && value.kind() == Kind::object)) return is_valid;
  return note(FieldViolation::Kind::mistyped, field.name, coercion_->why_not(field.type, value));
}

bool RecordValidator::fits(const Type& type, const Value& value) {
  if (value.is_null()) return type.is_nullable;
  if (type.kind == TypeKind::choice) {
    if (const Type* const option = option_for(type, value)) return fits(*option, value);
    const std::size_t violations_before = violations_.size();
    if (std::ranges::none_of(type.items, [&](const Type& one) { return fits(one, value); })) return false;
    violations_.resize(violations_before);
    return true;
  }
  const Kind kind = kind_of(type.kind);
  if (kind < Kind::array) {
    // JSON has no bytes or temporal values, so these always need a conversion.
    const bool may_convert = !rules_.is_strict || kind >= Kind::bytes;
    return is_of(type, value) || (may_convert && coercion_->attempt(type, value));
  }
  if (value.kind() != kind) return false;
  if (type.kind == TypeKind::record) return check(*type.record, value);
  const auto item_fits = [&](const Value& item) { return fits(type.items.front(), item); };
  return std::ranges::all_of(value.elements(), item_fits) &&
         std::ranges::all_of(value.members(), item_fits, &Member::value);
}

void ValidationReport::add(std::string_view reason, std::span<const FieldViolation> violations) {
  if (count_++ == kept_ && kept_ < max_reasons && reasons_.size() + reason.size() < max_reasons_size.bytes) {
    reasons_.append(kept_++ > 0 ? "\n" : "").append(reason);
  }
  for (const FieldViolation& violation : violations) {
    using enum FieldViolation::Kind;
    std::set<std::string>& paths =
        violation.kind == missing ? missing_ : (violation.kind == extra ? extra_ : mistyped_);
    if (paths.size() < max_fields) paths.insert(violation.path);
  }
}

std::string ValidationReport::reasons(std::string_view advice) const {
  if (kept_ == count_) return reasons_;
  return fmt::format("{}{}{} more records are invalid{}", reasons_, kept_ > 0 ? "\n" : "", count_ - kept_, advice);
}

std::string ValidationReport::summary() const {
  std::string text = "Records in this FlowFile were invalid for the following reasons: ";
  const auto add_paths = [&](std::string_view before, const std::set<std::string>& paths, std::string_view violation) {
    if (paths.empty()) return;
    text += fmt::format("{}The following {} fields {}: [{}]", before, paths.size(), violation, fmt::join(paths, ", "));
  };
  add_paths("", missing_, "were missing");
  add_paths("; ", extra_, "were present in the Record but not in the schema");
  add_paths("; ", mistyped_, "had values whose type did not match the schema");
  return text;
}

}  // namespace sluice::records_module
