#include <algorithm>
#include <array>
#include <cctype>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>
#include <sluice/flows/records/text_column_profile.hpp>

namespace sluice::records {
namespace {

/// Any number of this many digits survives a double.
constexpr std::size_t double_digits = 15;
/// A number with more digits than this is safest as a string.
constexpr std::int64_t max_decimal_digits = 100;

/// So few members are searched one by one.
constexpr std::size_t max_unindexed_members = 16;

constexpr std::array temporal_types{TypeKind::timestamp, TypeKind::date, TypeKind::time};

/// The narrowest type of an integer, or `decimal`.
TypeKind integer_type(std::string_view text, std::size_t digits) {
  if (digits < 10) return TypeKind::int32;
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number) return TypeKind::decimal;
  return std::in_range<std::int32_t>(*number) ? TypeKind::int32 : TypeKind::int64;
}

/// Adds a text that is printed back unchanged from the number that it spells.
std::optional<PlainNumber> number_in(std::string_view text) {
  const std::optional<PlainNumber> number = PlainNumber::parse(text);
  if (!number || number->fraction_digits > 0) return number;
  return text == "-0" || integer_type(text, number->whole_digits) == TypeKind::decimal ? std::nullopt : number;
}

/// For a text that spells a number in a format that is not the default: that number as JSON spells it.
std::optional<std::string> respelled_number(std::string_view text, const NumberFormat& format) {
  std::optional<std::string> normal = format.normalize(text);
  return normal && number_in(*normal) ? normal : std::nullopt;
}

std::optional<Value> temporal_in(std::string_view text, Kind kind, const ValueFormats& formats) {
  const std::optional<Value> temporal = formats.pattern(kind) ? formats.parse(kind, text) : std::nullopt;
  std::string buffer;
  return temporal && to_text(*temporal, formats, buffer) == text ? temporal : std::nullopt;
}

bool has_patterns(const ValueFormats& formats) { return formats.date || formats.time || formats.timestamp; }

/// A summary of all values that were seen in one field, or in the items of one array.
struct Observations {
  std::string name;
  std::uint32_t kinds = 0;  ///< a bit for each TypeKind
  std::int64_t whole_digits = 0;
  std::int64_t fraction_digits = 0;
  bool has_long_integer = false;  ///< that a double may not hold
  bool has_code = false;          ///< digits that must stay text, which makes the others codes too
  bool has_respelled = false;     ///< a number with the reader's own separators, which is never a code
  bool has_blank = false;         ///< which is text among text, and else null
  std::uint32_t second_digits = 3;
  TextColumnProfile texts;

  std::unique_ptr<Observations> elements;
  std::vector<std::unique_ptr<Observations>> members;
  std::unordered_map<std::string_view, std::size_t> index;

  void note(TypeKind kind) { kinds |= 1U << static_cast<unsigned>(kind); }
  bool has(TypeKind kind) const { return (kinds >> static_cast<unsigned>(kind) & 1U) != 0; }
};

void note_number(Observations& seen, std::string_view text, const std::optional<PlainNumber>& plain) {
  if (plain) {
    seen.whole_digits = std::max(seen.whole_digits, static_cast<std::int64_t>(plain->whole_digits));
    seen.fraction_digits = std::max(seen.fraction_digits, static_cast<std::int64_t>(plain->fraction_digits));
    const bool is_short = plain->whole_digits + plain->fraction_digits <= double_digits;
    if (plain->fraction_digits == 0) {
      seen.has_long_integer = seen.has_long_integer || !is_short;
      return seen.note(integer_type(text, plain->whole_digits));
    }
    if (is_short) return seen.note(TypeKind::float64);
  }
  const std::optional<DecimalNumber> numeral = DecimalNumber::parse(text);
  seen.whole_digits = std::max(seen.whole_digits, numeral ? numeral->whole_digits() : INT32_MAX);
  seen.fraction_digits = std::max(seen.fraction_digits, numeral ? numeral->fraction_digits() : 0);
  seen.note(numeral && numeral->survives_double() ? TypeKind::float64 : TypeKind::decimal);
}

bool needs_decimal(const Observations& seen) {
  return seen.has(TypeKind::decimal) || (seen.has(TypeKind::float64) && seen.has_long_integer);
}

/// Writes all that the type depends on.
void summarize(const Observations& seen, Encoder& out) {
  out.text(seen.name).number(seen.kinds).number(seen.second_digits).number(seen.texts.summary());
  out.flag(seen.has_code).flag(seen.has_respelled).flag(seen.has_blank).flag(needs_decimal(seen));
  if (needs_decimal(seen)) out.integer(seen.whole_digits).integer(seen.fraction_digits);
  out.flag(seen.elements != nullptr).number(seen.members.size());
  if (seen.elements) summarize(*seen.elements, out);
  for (const auto& member : seen.members) summarize(*member, out);
}

std::optional<Type> number_type(const Observations& seen) {
  if (needs_decimal(seen)) {
    const std::int64_t precision = seen.whole_digits + seen.fraction_digits;
    if (precision > max_decimal_digits) return Type{.kind = TypeKind::string};
    return Type{.kind = TypeKind::decimal,
                .precision = static_cast<std::uint32_t>(precision),
                .scale = static_cast<std::uint32_t>(seen.fraction_digits)};
  }
  for (const TypeKind kind : {TypeKind::float64, TypeKind::int64, TypeKind::int32}) {
    if (seen.has(kind)) return Type{.kind = kind, .is_inferred = true};
  }
  return std::nullopt;
}

std::string record_name(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0 ? "_" : "") + name + "Type";
}

void apply_to_string(const Type& type, Typing typing, const ValueFormats& formats, Value& value, Arena& arena) {
  const std::string_view text = value.text();
  const bool is_sure = type.kind != TypeKind::choice;
  const std::span<const Type> options = is_sure ? std::span(&type, 1) : std::span(type.items);
  if (typing == Typing::textual && is_blank(text)) {
    const bool is_among_text = std::ranges::count(options, TypeKind::string, &Type::kind) > 0 &&
                               (type.compared_as == TypeKind::unknown || type.compared_as == TypeKind::choice);
    if (!is_among_text) value = {};
    return;
  }
  for (const Type& option : options) {
    const Kind kind = kind_of(option.kind);
    if (kind >= Kind::date && kind <= Kind::timestamp) {
      value = temporal_in(text, kind, formats).value_or(value);
    } else if (typing == Typing::textual && kind == Kind::number) {
      if (formats.numbers.is_default()) {
        if (is_sure || number_in(text)) value = Value::number(text);
      } else if (const std::optional<std::string> digits = respelled_number(text, formats.numbers)) {
        value = Value::number(arena.keep(*digits));
      }
    } else if (typing == Typing::textual && kind == Kind::boolean) {
      if (text == "true" || text == "false") value = Value::boolean(text == "true");
    }
    if (value.kind() != Kind::string) return;
  }
  if (type.compared_as != TypeKind::unknown) value = TextColumnProfile::marked(value, formats.numbers);
}

void apply_to(const Type& type, Typing typing, const ValueFormats& formats, Value& value, Arena& arena) {
  if (value.is_null() || (type.kind == TypeKind::string && type.compared_as == TypeKind::unknown)) return;
  if (type.kind == TypeKind::array && value.kind() != Kind::array) {
    const std::span<Value> lone = arena.make<Value>(1);
    lone.front() = value;
    value = Value::array(lone);
  }
  if (value.kind() == Kind::string) return apply_to_string(type, typing, formats, value, arena);
  for (const Type& option : type.kind == TypeKind::choice ? std::span(type.items) : std::span(&type, 1)) {
    if (option.kind == TypeKind::record) apply_inferred(*option.record, typing, formats, value, arena);
    if (option.kind != TypeKind::array) continue;
    for (Value& element : value.elements()) apply_to(option.items.front(), typing, formats, element, arena);
  }
}

}  // namespace

struct SchemaInference::State {
  void add(Observations& seen, const Value& value) {
    switch (value.kind()) {
      case Kind::null:
        return seen.note(TypeKind::unknown);
      case Kind::boolean:
        return seen.note(TypeKind::boolean);
      case Kind::number:
        return note_number(seen, value.text(), PlainNumber::parse(value.text()));
      case Kind::string:
        return add_string(seen, value.text());
      case Kind::bytes:
        return seen.note(TypeKind::bytes);
      case Kind::array:
        if (!seen.elements) seen.elements = std::make_unique<Observations>(Observations{.name = seen.name});
        for (const Value& element : value.elements()) add(*seen.elements, element);
        return;
      case Kind::object:
        return add_members(seen, value);
      default:
        return add_temporal(seen, value);
    }
  }

  static void add_temporal(Observations& seen, const Value& temporal) {
    const std::int32_t nanos = temporal.instant().nanos;
    if (nanos % 1'000'000 != 0) seen.second_digits = std::max(seen.second_digits, nanos % 1000 != 0 ? 9U : 6U);
    seen.note(*std::ranges::find(temporal_types, temporal.kind(), kind_of));
  }

  void add_string(Observations& seen, std::string_view text) const {
    if (typing == Typing::textual) {
      if (formats.numbers.is_default()) {
        if (const std::optional<PlainNumber> number = number_in(text)) return note_number(seen, text, number);
      } else if (const std::optional<std::string> digits = respelled_number(text, formats.numbers)) {
        seen.has_respelled = seen.has_respelled || *digits != text;
        return note_number(seen, *digits, number_in(*digits));
      }
      if (text == "true" || text == "false") return seen.note(TypeKind::boolean);
      if (is_blank(text)) {
        seen.has_blank = true;
        return seen.note(TypeKind::unknown);
      }
      if (std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; })) seen.has_code = true;
    }
    if (has_patterns(formats)) {
      for (const TypeKind kind : temporal_types) {
        if (const std::optional<Value> temporal = temporal_in(text, kind_of(kind), formats))
          return add_temporal(seen, *temporal);
      }
    }
    seen.note(TypeKind::string);
    if (typing == Typing::textual) seen.texts.add(text, formats.numbers);
  }

  void add_members(Observations& seen, const Value& object) {
    seen.note(TypeKind::record);
    std::size_t at = 0;
    for (const Member& member : object.members()) {
      if (at >= seen.members.size() || seen.members[at]->name != member.name) at = place_of(seen, member.name);
      add(*seen.members[at++], member.value);
    }
  }

  std::size_t place_of(Observations& seen, std::string_view name) {
    if (seen.members.size() <= max_unindexed_members) {
      const auto found = std::ranges::find_if(seen.members, [&](const auto& member) { return member->name == name; });
      if (found != seen.members.end()) return static_cast<std::size_t>(found - seen.members.begin());
    } else if (const auto found = seen.index.find(name); found != seen.index.end()) {
      return found->second;
    }
    name_bytes += name.size();
    if (++field_count > max_fields || name_bytes > mebibytes(16).bytes) {
      throw Error(
          "the records have more than {} different fields, or 16 MB of names; if the names are data, give a "
          "schema in which they are the keys of a map",
          max_fields);
    }
    seen.members.push_back(std::make_unique<Observations>(Observations{.name = std::string(name)}));
    for (std::size_t next = seen.index.size();
         seen.members.size() > max_unindexed_members && next < seen.members.size(); ++next) {
      seen.index[seen.members[next]->name] = next;
    }
    return seen.members.size() - 1;
  }

  SchemaPtr schema_of(const Observations& seen) const {
    std::vector<Field> fields;
    fields.reserve(seen.members.size());
    for (const auto& member : seen.members) fields.push_back({member->name, type_of(*member)});
    Schema::Label label{.is_inferred = true};
    if (&seen != &top) label.name = record_name(seen.name);
    return std::make_shared<Schema>(std::move(fields), std::move(label));
  }

  Type type_of(const Observations& seen) const {
    Type type;
    const auto allow = [&](const Type& option) { type = merge(type, option); };
    if (seen.has(TypeKind::boolean)) allow({.kind = TypeKind::boolean});
    if (const std::optional<Type> number = number_type(seen)) allow(*number);
    for (const TypeKind kind : temporal_types) {
      if (seen.has(kind)) allow({.kind = kind, .scale = kind == TypeKind::date ? 0 : seen.second_digits});
    }
    const TypeKind compared_as = seen.texts.compared_as(type);
    if (seen.has_code && !seen.has_respelled) type = {};
    if (seen.has_blank && type.kind == TypeKind::unknown) allow({.kind = TypeKind::string});
    for (const TypeKind kind : {TypeKind::bytes, TypeKind::string}) {
      if (seen.has(kind)) allow({.kind = kind});
    }
    type.compared_as = compared_as;
    if (seen.has(TypeKind::record)) allow({.kind = TypeKind::record, .record = schema_of(seen)});
    if (!seen.elements) return type;

    Type item = type_of(*seen.elements);
    if (typing == Typing::textual) item = merge(item, std::exchange(type, {}));
    item.is_nullable = seen.elements->has(TypeKind::unknown);
    allow({.kind = TypeKind::array, .items = {std::move(item)}});
    return type;
  }

  Typing typing;
  ValueFormats formats;
  Observations top;
  std::size_t field_count = 0;
  std::size_t name_bytes = 0;
};

SchemaInference::SchemaInference(Typing typing, ValueFormats formats)
    : state_(std::make_unique<State>(State{typing, std::move(formats)})) {}

SchemaInference::~SchemaInference() = default;

void SchemaInference::add(const Value& object) { state_->add(state_->top, object); }

// Small flowfiles come by the thousand with a few shapes. They share a Schema, and so whatever is cached for it.
SchemaPtr SchemaInference::schema() const {
  constexpr std::size_t max_summary_bytes = 4096;
  thread_local std::array<std::pair<std::string, SchemaPtr>, 32> recent;
  Encoder out;
  summarize(state_->top, out.flag(state_->typing == Typing::textual));
  if (out.size() > max_summary_bytes) return state_->schema_of(state_->top);
  std::string summary = out.take();
  auto& known = recent[digest(summary).low % recent.size()];
  if (known.first != summary) known = {std::move(summary), state_->schema_of(state_->top)};
  return known.second;
}

Type SchemaInference::type() const { return state_->type_of(state_->top); }

Type type_of(const Value& value) {
  SchemaInference inference(Typing::typed, {});
  inference.add(value);
  return inference.type();
}

bool inference_changes_kinds(Typing typing, const ValueFormats& formats) {
  return typing == Typing::textual || has_patterns(formats);
}

void apply_inferred(const Schema& schema, Typing typing, const ValueFormats& formats, Value& object, Arena& arena) {
  if (!inference_changes_kinds(typing, formats)) return;
  std::size_t guess = 0;
  for (Member& member : object.members()) {
    const std::optional<std::size_t> index = schema.find(member.name, guess);
    if (!index) continue;
    const Field& field = schema.fields()[*index];
    // Later searches then find the name by its address.
    member.name = field.name;
    apply_to(field.type, typing, formats, member.value, arena);
    guess = *index + 1;
  }
}

}  // namespace sluice::records
