#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/short_text.hpp>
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
inline TypeKind integer_type(std::string_view text, std::size_t digits) {
  if (digits < 10) return TypeKind::int32;
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number) return TypeKind::decimal;
  return std::in_range<std::int32_t>(*number) ? TypeKind::int32 : TypeKind::int64;
}

/// The number that a text spells, if it is printed back unchanged from that.
[[gnu::always_inline]] inline std::optional<PlainNumber> number_in(std::string_view text) {
  const std::optional<PlainNumber> number = PlainNumber::parse(text);
  if (!number || number->fraction_digits > 0) return number;
  return text == "-0" || integer_type(text, number->whole_digits) == TypeKind::decimal ? std::nullopt : number;
}

/// What the first bytes of a cell show. It is the quick answer for most cells, and `unclear` is never wrong.
struct CellShape {
  enum class Form { unclear, words, short_number };

  Form form = Form::unclear;
  std::size_t whole_digits = 0;
  std::size_t fraction_digits = 0;
};

/// A short number is an int, or has a fraction and survives a double.
[[gnu::always_inline]] inline CellShape shape_of(std::string_view text) {
  using Form = CellShape::Form;
  if (text.empty()) return {};
  const auto first = static_cast<unsigned char>(text.front());
  if (first > '9') {
    const bool may_be_boolean =
        ((first | 0x20U) == 't' || (first | 0x20U) == 'f') && (text.size() <= 5 || text.back() <= ' ');
    return {may_be_boolean ? Form::unclear : Form::words};
  }
  const char* at = text.data() + (first == '-' ? 1 : 0);
  const char* const end = text.data() + text.size();
  const auto digits = [&] {
    const char* const start = at;
    while (at != end && *at >= '0' && *at <= '9') ++at;
    return static_cast<std::size_t>(at - start);
  };
  const bool starts_with_zero = at != end && *at == '0';
  const std::size_t whole = digits();
  if (whole == 0) return {};
  if (at != end && *at != '.') return {*at > ' ' && (*at | 0x20) != 'e' ? Form::words : Form::unclear};
  if (starts_with_zero && (whole > 1 || (first == '-' && at == end))) return {};
  if (at == end) return {whole < 10 ? Form::short_number : Form::unclear, whole};
  ++at;
  const std::size_t fraction = digits();
  if (at != end || fraction == 0 || whole + fraction > double_digits) return {};
  return {Form::short_number, whole, fraction};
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

/// All that a type depends on, of one value or of many, apart from what is nested in them.
struct Facts {
  /// These follow a bit for each TypeKind.
  static constexpr std::uint32_t long_integer = 1U << 24U;  ///< that a double may not hold
  static constexpr std::uint32_t code = 1U << 25U;          ///< digits that must stay text, as must the others then
  static constexpr std::uint32_t respelled = 1U << 26U;     ///< a number with the reader's own separators: never a code
  static constexpr std::uint32_t blank = 1U << 27U;         ///< which is text among text, and else null
  static constexpr std::uint32_t microseconds = 1U << 28U;
  static constexpr std::uint32_t nanoseconds = 1U << 29U;

  static constexpr std::uint32_t bit(TypeKind kind) { return 1U << static_cast<unsigned>(kind); }

  std::uint32_t bits = 0;
  TextColumnProfile texts;
  std::uint32_t whole_digits = 0;
  std::uint32_t fraction_digits = 0;

  bool has(std::uint32_t any_of) const { return (bits & any_of) != 0; }
  bool has(TypeKind kind) const { return has(bit(kind)); }
  bool has_only_strings() const { return (bits & ~(bit(TypeKind::unknown) | blank | code)) == bit(TypeKind::string); }
  bool needs_decimal() const { return has(TypeKind::decimal) || (has(TypeKind::float64) && has(long_integer)); }

  bool includes(const Facts& other) const {
    return (other.bits & ~bits) == 0 && texts.includes(other.texts) && other.whole_digits <= whole_digits &&
           other.fraction_digits <= fraction_digits;
  }

  void add(const Facts& other) {
    bits |= other.bits;
    texts.add(other.texts);
    whole_digits = std::max(whole_digits, other.whole_digits);
    fraction_digits = std::max(fraction_digits, other.fraction_digits);
  }
};

/// A summary of all values that were seen in one field, or in the items of one array.
struct Observations {
  std::string name;
  Facts facts;
  bool is_item = false;

  std::unique_ptr<Observations> elements;
  std::vector<std::unique_ptr<Observations>> members;
  std::unique_ptr<std::unordered_map<std::string_view, std::size_t>> index;  ///< if there are many members
};

/// Keeps a thread's used Observations, since a small flowfile would spend much of its time on allocating them.
class ObservationsPool {
 public:
  static ObservationsPool& of_this_thread() {
    thread_local ObservationsPool pool;
    return pool;
  }

  std::unique_ptr<Observations> take(std::string_view name) {
    if (spare_.empty()) spare_.push_back(std::make_unique<Observations>());
    std::unique_ptr<Observations> seen = std::move(spare_.back());
    spare_.pop_back();
    if (!is_same_text(seen->name, name)) seen->name = name;
    return seen;
  }

  /// Takes them in reverse, so that the next record of the same shape gets each with its name.
  void take_back_members(Observations& seen) {
    for (; !seen.members.empty() && spare_.size() < max_spares; seen.members.pop_back()) {
      Observations& member = *seen.members.back();
      if (member.name.size() > max_spares || member.index) continue;
      take_back_members(member);
      member.members.clear();
      member.elements.reset();
      member.facts = {};
      spare_.push_back(std::move(seen.members.back()));
    }
  }

 private:
  static constexpr std::size_t max_spares = 256;

  std::vector<std::unique_ptr<Observations>> spare_;
};

/// Any count beyond `max_decimal_digits` has the same effect.
std::uint32_t capped(std::size_t plain_digits, std::int64_t digits) {
  return static_cast<std::uint32_t>(
      std::min(std::max(static_cast<std::int64_t>(plain_digits), digits), max_decimal_digits + 1));
}

/// For a number with an exponent, or with more digits than any double keeps.
Facts facts_of_long_number(std::string_view text, const PlainNumber& plain) {
  const std::optional<DecimalNumber> numeral = DecimalNumber::parse(text);
  return {.bits = Facts::bit(numeral && numeral->survives_double() ? TypeKind::float64 : TypeKind::decimal),
          .whole_digits = capped(plain.whole_digits, numeral ? numeral->whole_digits() : INT32_MAX),
          .fraction_digits = capped(plain.fraction_digits, numeral ? numeral->fraction_digits() : 0)};
}

Facts facts_of_number(std::string_view text, const std::optional<PlainNumber>& plain) {
  const bool is_short = plain && plain->whole_digits + plain->fraction_digits <= double_digits;
  if (!plain || (!is_short && plain->fraction_digits > 0)) {
    return facts_of_long_number(text, plain.value_or(PlainNumber()));
  }
  const TypeKind kind = plain->fraction_digits > 0 ? TypeKind::float64 : integer_type(text, plain->whole_digits);
  return {.bits = Facts::bit(kind) | (is_short ? 0 : Facts::long_integer),
          .whole_digits = capped(plain->whole_digits, 0),
          .fraction_digits = capped(plain->fraction_digits, 0)};
}

Facts facts_of_short_number(const CellShape& shape) {
  return {.bits = Facts::bit(shape.fraction_digits > 0 ? TypeKind::float64 : TypeKind::int32),
          .whole_digits = static_cast<std::uint32_t>(shape.whole_digits),
          .fraction_digits = static_cast<std::uint32_t>(shape.fraction_digits)};
}

Facts facts_of_temporal(const Value& temporal) {
  const std::int32_t nanos = temporal.instant().nanos;
  return {Facts::bit(*std::ranges::find(temporal_types, temporal.kind(), kind_of)) |
          (nanos % 1'000'000 != 0 ? Facts::microseconds : 0) | (nanos % 1000 != 0 ? Facts::nanoseconds : 0)};
}

/// Writes all that the type depends on.
void summarize(const Observations& seen, ByteBuffer& out) {
  const Facts& facts = seen.facts;
  const bool is_decimal = facts.needs_decimal();
  const std::array<std::uint32_t, 4> numbers{
      facts.bits, facts.texts.summary() << 24U | (is_decimal ? facts.whole_digits << 8U | facts.fraction_digits : 0),
      static_cast<std::uint32_t>(2 * seen.members.size() + (seen.elements ? 1 : 0)),
      static_cast<std::uint32_t>(seen.name.size())};
  char* const at = out.extend(sizeof numbers + seen.name.size());
  std::memcpy(at, numbers.data(), sizeof numbers);
  copy_text(seen.name, at + sizeof numbers);
  if (seen.elements) summarize(*seen.elements, out);
  for (const auto& member : seen.members) summarize(*member, out);
}

std::optional<Type> number_type(const Facts& facts) {
  if (facts.needs_decimal()) {
    const std::uint32_t precision = facts.whole_digits + facts.fraction_digits;
    if (precision > max_decimal_digits) return Type{.kind = TypeKind::string};
    return Type{.kind = TypeKind::decimal, .precision = precision, .scale = facts.fraction_digits};
  }
  for (const TypeKind kind : {TypeKind::float64, TypeKind::int64, TypeKind::int32}) {
    if (facts.has(kind)) return Type{.kind = kind, .is_inferred = true};
  }
  return std::nullopt;
}

/// The type of the values that are no containers.
Type scalar_type(const Facts& facts) {
  Type type;
  const auto allow = [&](const Type& option) { type = merge(type, option); };
  if (facts.has(TypeKind::boolean)) allow({.kind = TypeKind::boolean});
  if (const std::optional<Type> number = number_type(facts)) allow(*number);
  const std::uint32_t second_digits = facts.has(Facts::nanoseconds) ? 9 : (facts.has(Facts::microseconds) ? 6 : 3);
  for (const TypeKind kind : temporal_types) {
    if (facts.has(kind)) allow({.kind = kind, .scale = kind == TypeKind::date ? 0 : second_digits});
  }
  const TypeKind compared_as = facts.texts.compared_as(type);
  if (facts.has(Facts::code) && !facts.has(Facts::respelled)) type = {};
  if (facts.has(Facts::blank) && type.kind == TypeKind::unknown) allow({.kind = TypeKind::string});
  for (const TypeKind kind : {TypeKind::bytes, TypeKind::string}) {
    if (facts.has(kind)) allow({.kind = kind});
  }
  type.compared_as = compared_as;
  return type;
}

/// For results of scalar_type().
bool is_same_type(const Type& one, const Type& other) {
  return one.kind == other.kind && one.precision == other.precision && one.scale == other.scale &&
         one.compared_as == other.compared_as && std::ranges::equal(one.items, other.items, is_same_type);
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
  [[gnu::always_inline]] void add(Observations& seen, const Value& value) {
    switch (value.kind()) {
      case Kind::string:
        return add_string(seen, value.text());
      case Kind::number:
        return add_number(seen, value.text());
      case Kind::null:
        return note(seen, {Facts::bit(TypeKind::unknown)});
      case Kind::boolean:
        return note(seen, {Facts::bit(TypeKind::boolean)});
      case Kind::bytes:
        return note(seen, {Facts::bit(TypeKind::bytes)});
      case Kind::array:
        return add_elements(seen, value);
      case Kind::object:
        return add_members(seen, value);
      default:
        return note(seen, facts_of_temporal(value));
    }
  }

  void add(Observations& seen, const Observations& later) {
    note(seen, later.facts);
    if (later.elements) add(elements_of(seen), *later.elements);
    std::size_t at = 0;
    for (const auto& member : later.members) add(member_of(seen, member->name, at), *member);
  }

  [[gnu::always_inline]] void note(Observations& seen, const Facts& facts) {
    if (!seen.facts.includes(facts)) [[unlikely]] {
      widen(seen, facts);
    }
  }

  void widen(Observations& seen, Facts facts) {
    const Facts before = seen.facts;
    seen.facts.add(facts);
    if (!is_watched || has_changed) return;
    // Fields are always nullable, and the items of an array only if one was null.
    const std::uint32_t visible = Facts::bit(TypeKind::record) | (seen.is_item ? Facts::bit(TypeKind::unknown) : 0);
    has_changed = (facts.bits & ~before.bits & visible) != 0;
    const Type old_type = scalar_type(before);
    const Type type = scalar_type(seen.facts);
    if (has_changed || is_same_type(old_type, type)) return;
    const bool only_gains_comparison =
        type.kind == TypeKind::string && before.has_only_strings() && old_type.compared_as == TypeKind::unknown &&
        !seen.elements && std::ranges::any_of(top.members, [&](const auto& member) { return member.get() == &seen; });
    (only_gains_comparison ? has_new_comparisons : has_changed) = true;
  }

  [[gnu::always_inline]] void add_number(Observations& seen, std::string_view text) {
    const CellShape shape = shape_of(text);
    if (shape.form == CellShape::Form::short_number) return note(seen, facts_of_short_number(shape));
    note(seen, facts_of_number(text, PlainNumber::parse(text)));
  }

  [[gnu::always_inline]] void add_string(Observations& seen, std::string_view text) {
    if (typing == Typing::typed && !finds_temporals) return note(seen, {Facts::bit(TypeKind::string)});
    if (typing == Typing::textual && has_plain_numbers) {
      const CellShape shape = shape_of(text);
      if (shape.form == CellShape::Form::short_number) return note(seen, facts_of_short_number(shape));
      if (shape.form == CellShape::Form::words && !finds_temporals) {
        return note(seen, {Facts::bit(TypeKind::string), TextColumnProfile::of_words()});
      }
    }
    note(seen, facts_of_text(text));
  }

  Facts facts_of_text(std::string_view text) const {
    Facts facts;
    if (typing == Typing::textual) {
      if (text == "true" || text == "false") return {Facts::bit(TypeKind::boolean)};
      if (has_plain_numbers) {
        if (const std::optional<PlainNumber> number = number_in(text)) return facts_of_number(text, number);
      } else if (const std::optional<std::string> digits = respelled_number(text, formats.numbers)) {
        facts = facts_of_number(*digits, number_in(*digits));
        if (*digits != text) facts.bits |= Facts::respelled;
        return facts;
      }
      if (is_blank(text)) return {Facts::bit(TypeKind::unknown) | Facts::blank};
      if (text.front() <= '9' && text.back() <= '9' &&
          std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; })) {
        facts.bits = Facts::code;
      }
    }
    for (const TypeKind kind :
         finds_temporals ? std::span<const TypeKind>(temporal_types) : std::span<const TypeKind>()) {
      if (const std::optional<Value> temporal = temporal_in(text, kind_of(kind), formats)) {
        facts.add(facts_of_temporal(*temporal));
        return facts;
      }
    }
    facts.bits |= Facts::bit(TypeKind::string);
    if (typing == Typing::textual) facts.texts.add(text, formats.numbers);
    return facts;
  }

  void add_elements(Observations& seen, const Value& array) {
    Observations& elements = elements_of(seen);
    for (const Value& element : array.elements()) add(elements, element);
  }

  void add_members(Observations& seen, const Value& object) {
    note(seen, {Facts::bit(TypeKind::record)});
    std::size_t at = 0;
    for (const Member& member : object.members()) add(member_of(seen, member.name, at), member.value);
  }

  Observations& elements_of(Observations& seen) {
    if (!seen.elements) {
      seen.elements = std::make_unique<Observations>(Observations{.name = seen.name, .is_item = true});
      has_changed = is_watched;
    }
    return *seen.elements;
  }

  /// It is quick for the member at `at`, which it sets to the next.
  [[gnu::always_inline]] Observations& member_of(Observations& seen, std::string_view name, std::size_t& at) {
    if (at >= seen.members.size() || !is_same_text(seen.members[at]->name, name)) at = place_of(seen, name);
    return *seen.members[at++];
  }

  std::size_t place_of(Observations& seen, std::string_view name) {
    if (seen.members.size() <= max_unindexed_members) {
      const auto found =
          std::ranges::find_if(seen.members, [&](const auto& member) { return is_same_text(member->name, name); });
      if (found != seen.members.end()) return static_cast<std::size_t>(found - seen.members.begin());
    } else if (const auto found = seen.index->find(name); found != seen.index->end()) {
      return found->second;
    }
    has_changed = is_watched;
    name_bytes += name.size();
    if (++field_count > max_fields || name_bytes > mebibytes(16).bytes) {
      throw Error(
          "the records have more than {} different fields, or 16 MB of names; if the names are data, give a "
          "schema in which they are the keys of a map",
          max_fields);
    }
    if (seen.members.empty()) seen.members.reserve(max_unindexed_members / 2);
    seen.members.push_back(ObservationsPool::of_this_thread().take(name));
    if (seen.members.size() > max_unindexed_members) {
      if (!seen.index) seen.index = std::make_unique<decltype(seen.index)::element_type>();
      for (std::size_t next = seen.index->size(); next < seen.members.size(); ++next) {
        seen.index->emplace(seen.members[next]->name, next);
      }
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
    Type type = scalar_type(seen.facts);
    const auto allow = [&](const Type& option) { type = merge(type, option); };
    if (seen.facts.has(TypeKind::record)) allow({.kind = TypeKind::record, .record = schema_of(seen)});
    if (!seen.elements) return type;

    Type item = type_of(*seen.elements);
    if (typing == Typing::textual) item = merge(item, std::exchange(type, {}));
    item.is_nullable = seen.elements->facts.has(TypeKind::unknown);
    allow({.kind = TypeKind::array, .items = {std::move(item)}});
    return type;
  }

  Typing typing;
  ValueFormats formats;
  bool finds_temporals = has_patterns(formats);
  bool has_plain_numbers = formats.numbers.is_default();
  bool is_watched = false;
  bool has_changed = false;  ///< in another way than the next
  bool has_new_comparisons = false;
  Observations top;
  std::size_t field_count = 0;
  std::size_t name_bytes = 0;
};

SchemaInference::SchemaInference(Typing typing, ValueFormats formats)
    : state_(std::make_unique<State>(State{typing, std::move(formats)})) {}

SchemaInference::~SchemaInference() { ObservationsPool::of_this_thread().take_back_members(state_->top); }

void SchemaInference::add(const Value& object) { state_->add(state_->top, object); }

void SchemaInference::add(const SchemaInference& later) { state_->add(state_->top, later.state_->top); }

std::unique_ptr<SchemaInference> SchemaInference::watched_copy() const {
  auto copy = std::make_unique<SchemaInference>(state_->typing, state_->formats);
  copy->add(*this);
  copy->state_->is_watched = true;
  return copy;
}

bool SchemaInference::has_changed() const { return state_->has_changed || state_->has_new_comparisons; }

bool SchemaInference::accept_new_comparisons() {
  return !state_->has_changed && std::exchange(state_->has_new_comparisons, false);
}

std::size_t SchemaInference::field_count() const { return state_->field_count; }

// Small flowfiles come by the thousand with a few shapes. They share a Schema, and so whatever is cached for it.
SchemaPtr SchemaInference::schema() const {
  constexpr std::size_t max_summary_bytes = 8192;
  thread_local std::array<std::pair<std::string, SchemaPtr>, 32> recent;
  const Pooled<ByteBuffer> out;
  out->push_back(static_cast<char>(state_->typing));
  summarize(state_->top, *out);
  if (out->size() > max_summary_bytes) return state_->schema_of(state_->top);
  auto& known = recent[digest(out->view()).low % recent.size()];
  if (known.first != out->view()) known = {std::string(out->view()), state_->schema_of(state_->top)};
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
  const bool reads_plain_numbers = typing == Typing::textual && formats.numbers.is_default();
  std::size_t guess = 0;
  for (Member& member : object.members()) {
    const std::vector<Field>& fields = schema.fields();
    const bool is_in_place = guess < fields.size() && is_same_text(fields[guess].name, member.name);
    const std::optional<std::size_t> index = is_in_place ? guess : schema.find(member.name);
    if (!index) continue;
    const Field& field = fields[*index];
    // Later searches then find the name by its address.
    member.name = field.name;
    guess = *index + 1;
    const Type& type = field.type;
    if (type.kind == TypeKind::string && type.compared_as == TypeKind::unknown) continue;
    const bool is_number = type.kind >= TypeKind::int32 && type.kind <= TypeKind::decimal;
    if (is_number && reads_plain_numbers && member.value.kind() == Kind::string && !is_blank(member.value.text())) {
      member.value = Value::number(member.value.text());
    } else {
      apply_to(type, typing, formats, member.value, arena);
    }
  }
}

}  // namespace sluice::records
