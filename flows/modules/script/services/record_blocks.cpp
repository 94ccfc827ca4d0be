#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <sluice/flows/modules/script/services/record_blocks.hpp>
#include <sluice/flows/sdk/base64.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using namespace std::string_view_literals;
using records::Kind;
using records::Member;
using records::Type;
using records::TypeKind;
using records::Value;

constexpr auto decimal_tag = "\0decimal"sv;
constexpr auto bytes_tag = "\0bytes"sv;
constexpr auto date_tag = "\0date"sv;
constexpr auto time_tag = "\0time"sv;
constexpr auto timestamp_tag = "\0timestamp"sv;
constexpr auto verbatim_tag = "\0verbatim"sv;
constexpr std::array tags{decimal_tag, bytes_tag, date_tag, time_tag, timestamp_tag, verbatim_tag};

constexpr std::array non_finite_words{"NaN"sv, "Infinity"sv, "-Infinity"sv};

constexpr std::int64_t second_nanos = 1'000'000'000;
constexpr std::int64_t max_days = 365'000'000;

/// Any number that is spelled with so few characters, and no exponent, survives a double.
constexpr std::size_t double_characters = 16;
/// Python and Jackson refuse integers with thousands of digits.
constexpr std::size_t max_integer_digits = 500;

bool has_tag(const Value& value) {
  const std::span<const Member> members = value.members();
  return members.size() == 1 && members.front().name.starts_with('\0') &&
         std::ranges::find(tags, members.front().name) != tags.end();
}

/// The type itself, or its option for a value. Null if that is not known.
const Type* option_of(const Type* type, const Value& value) {
  return type != nullptr && type->kind == TypeKind::choice ? records::option_for(*type, value) : type;
}

const Type* item_of(const Type* type) { return type != nullptr && !type->items.empty() ? type->items.data() : nullptr; }

/// The type of an object's member. `guess` is the index of the field that is likely to come next.
const Type* field_of(const records::Schema& schema, std::string_view name, std::size_t& guess) {
  const std::optional<std::size_t> index = schema.find(name, guess);
  if (!index) return nullptr;
  guess = *index + 1;
  return &schema.fields()[*index].type;
}

bool is_real(const Type& type) {
  if (type.kind == TypeKind::choice) {
    return std::ranges::any_of(type.items, is_real) &&
           std::ranges::count(type.items, TypeKind::string, &Type::kind) == 0;
  }
  return type.kind == TypeKind::float32 || type.kind == TypeKind::float64;
}

bool needs_decimal(std::string_view digits, const Type* type) {
  if (type != nullptr && type->kind == TypeKind::decimal && type->scale > 0) return true;
  if (type != nullptr && type->kind >= TypeKind::int32 && type->kind <= TypeKind::float64) return false;
  const std::optional<records::PlainNumber> plain = records::PlainNumber::parse(digits);
  if (plain && plain->fraction_digits == 0) return digits.size() > max_integer_digits;
  if (plain && digits.size() <= double_characters) return false;
  const std::optional<records::DecimalNumber> number = records::DecimalNumber::parse(digits);
  return !number || !number->survives_double();
}

[[noreturn]] void refuse_block() { throw Error("a worker has sent records that are not a JSON array of objects"); }

void skip_space(std::string_view& text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
}

bool take(std::string_view& text, char wanted) {
  skip_space(text);
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes the object that `text` starts with, and returns it as standard JSON, with NaN and infinity in quotes.
std::string take_object(std::string_view& text) {
  std::string standard;
  for (std::size_t depth = 0; depth > 0 || standard.empty();) {
    if (text.empty()) refuse_block();
    const char first = text.front();
    std::size_t size = 1;
    const auto* const word =
        std::ranges::find_if(non_finite_words, [&](std::string_view one) { return text.starts_with(one); });
    if (word != non_finite_words.end()) {
      standard.append(1, '"').append(*word).append(1, '"');
      text.remove_prefix(word->size());
      continue;
    }
    if (first == '"') {
      while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2 : 1;
      size = std::min(size + 1, text.size());
    }
    if (first == '{') ++depth;
    if (first == '}') --depth;
    standard += text.substr(0, size);
    text.remove_prefix(size);
  }
  return standard;
}

/// The value of the tokens, which points into them.
Value view_tokens(const json::Token& token, records::Arena& arena) {
  if (token.kind == json::Kind::string) return Value::string(token.text());
  if (token.kind == json::Kind::number) return Value::number(token.text());
  if (!token.is_container()) return token.kind == json::Kind::null ? Value() : Value::boolean(token.text() == "true");
  std::size_t count = 0;
  token.each([&](const json::Token& /*item*/) { ++count; });
  if (token.kind == json::Kind::array) {
    const std::span<Value> elements = arena.make<Value>(std::exchange(count, 0));
    token.each([&](const json::Token& item) { elements[count++] = view_tokens(item, arena); });
    return Value::array(elements);
  }
  const std::span<Member> members = arena.make<Member>(std::exchange(count, 0));
  token.each([&](const json::Token& item) { members[count++] = {item.name(), view_tokens(item, arena)}; });
  return Value::object(members);
}

std::int64_t integer_within(const Value& value, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> number = parse_integer(value.text());
  if (!number || *number < least || *number > most) throw Error("a date or a time in a record is out of range");
  return *number;
}

Value decimal_of(std::string_view digits, records::Arena& arena) {
  if (records::PlainNumber::parse(digits)) return Value::number(digits);
  if (std::ranges::find(non_finite_words, digits) != non_finite_words.end()) return Value::string(digits);
  const std::optional<records::DecimalNumber> number = records::DecimalNumber::parse(digits);
  if (!number) throw Error("a decimal in a record is not a number: {}", quote(digits));
  const bool is_short = std::abs(number->point) <= static_cast<std::int64_t>(max_integer_digits);
  return Value::number(arena.keep(is_short ? number->plain() : number->scientific()));
}

Value tagged_value(const Member& tagged, records::Arena& arena) {
  const auto& [tag, inner] = tagged;
  if (tag == decimal_tag) return decimal_of(inner.text(), arena);
  if (tag == bytes_tag) {
    const std::string_view digits = inner.text().substr(0, inner.text().find('='));
    const std::optional<std::string> bytes = codecs::decode_base64_digits(digits);
    if (!bytes) refuse_block();
    return Value::bytes(arena.keep(*bytes));
  }
  if (tag == date_tag) {
    return Value::temporal(Kind::date, {integer_within(inner, -max_days, max_days) * records::day_seconds});
  }
  if (tag == time_tag) {
    const std::int64_t nanos = integer_within(inner, 0, records::day_seconds * second_nanos - 1);
    return Value::temporal(Kind::time, {nanos / second_nanos, static_cast<std::int32_t>(nanos % second_nanos)});
  }
  if (tag != timestamp_tag || inner.elements().size() != 2) refuse_block();
  const std::int64_t max_seconds = max_days * records::day_seconds;
  return Value::temporal(Kind::timestamp,
                         {integer_within(inner.elements()[0], -max_seconds, max_seconds),
                          static_cast<std::int32_t>(integer_within(inner.elements()[1], 0, second_nanos - 1))});
}

void resolve_members(const Value& object, const records::Schema* schema, const Type* item_type, records::Arena& arena);

/// The type itself, or its first option for values of that kind. Null if there is none.
const Type* option_of_kind(const Type* type, Kind kind) {
  if (type == nullptr) return nullptr;
  for (const Type& option : type->kind == TypeKind::choice ? std::span(type->items) : std::span(type, 1)) {
    if (records::kind_of(option.kind) == kind) return &option;
  }
  return nullptr;
}

/// Replaces the tags in a container, in place.
void resolve_tags(Value& value, const Type* type, records::Arena& arena) {
  if (has_tag(value)) value = tagged_value(value.members().front(), arena);
  const Type* const option = option_of_kind(type, value.kind());
  if (value.is_temporal() && option != nullptr) value = value.with_second_digits(option->scale);
  for (Value& element : value.elements()) {
    if (element.is_container()) resolve_tags(element, item_of(option), arena);
  }
  resolve_members(value, option != nullptr ? option->record.get() : nullptr, item_of(option), arena);
}

void resolve_members(const Value& object, const records::Schema* schema, const Type* item_type, records::Arena& arena) {
  std::size_t guess = 0;
  for (Member& member : object.members()) {
    if (!member.value.is_container()) continue;
    resolve_tags(member.value, schema != nullptr ? field_of(*schema, member.name, guess) : item_type, arena);
  }
}

}  // namespace

void BlockPrinter::add(const Value& object, const records::Schema* schema) {
  const std::size_t size_before = writer_.text().size();
  print_object(object, schema, nullptr);
  if (writer_.text().size() - size_before > max_record_size.bytes) {
    throw Error("a record takes more than {} as JSON, which is too much for a worker", to_text(max_record_size));
  }
  ++count_;
}

std::string_view BlockPrinter::finish() {
  writer_.end_array();
  return writer_.text();
}

void BlockPrinter::clear() {
  writer_.clear();
  writer_.begin_array();
  count_ = 0;
  has_tags_ = false;
}

void BlockPrinter::begin_tag(std::string_view tag) {
  has_tags_ = true;
  writer_.begin_object();
  writer_.key(tag);
}

void BlockPrinter::print_object(const Value& object, const records::Schema* schema, const Type* item_type) {
  if (has_tag(object)) throw Error("a worker cannot be given an object whose only name starts with U+0000");
  writer_.begin_object();
  std::size_t guess = 0;
  for (const Member& member : object.members()) {
    writer_.key(member.name);
    print_value(member.value, schema != nullptr ? field_of(*schema, member.name, guess) : item_type);
  }
  writer_.end_object();
}

void BlockPrinter::print_value(const Value& value, const Type* type) {
  const std::string_view text = value.text();
  switch (value.kind()) {
    case Kind::null:
      return writer_.literal("null");
    case Kind::boolean:
      return writer_.literal(text);
    case Kind::number:
      return print_number(text, option_of(type, value));
    case Kind::string:
      if (type == nullptr || !is_real(*type) || std::ranges::count(non_finite_words, text) == 0) {
        return writer_.string(text);
      }
      has_tags_ = true;
      return writer_.literal(text);
    case Kind::bytes:
      begin_tag(bytes_tag);
      writer_.string(codecs::encode_base64(text));
      return writer_.end_object();
    case Kind::array: {
      const Type* const item_type = item_of(option_of(type, value));
      writer_.begin_array();
      for (const Value& element : value.elements()) print_value(element, item_type);
      return writer_.end_array();
    }
    case Kind::object: {
      const Type* const option = option_of(type, value);
      return print_object(value, option != nullptr ? option->record.get() : nullptr, item_of(option));
    }
    default:
      return print_temporal(value);
  }
}

void BlockPrinter::print_number(std::string_view digits, const Type* type) {
  if (!needs_decimal(digits, type)) return writer_.literal(digits);
  begin_tag(decimal_tag);
  writer_.string(digits);
  writer_.end_object();
}

void BlockPrinter::print_temporal(const Value& value) {
  const auto print = [this](std::int64_t number) {
    std::array<char, 24> room{};
    writer_.literal({room.data(), std::to_chars(room.begin(), room.end(), number).ptr});
  };
  const time::Instant instant = value.instant();
  if (value.kind() == Kind::date) {
    begin_tag(date_tag);
    print(instant.seconds / records::day_seconds);
  } else if (value.kind() == Kind::time) {
    begin_tag(time_tag);
    print(instant.seconds * second_nanos + instant.nanos);
  } else {
    begin_tag(timestamp_tag);
    writer_.begin_array();
    print(instant.seconds);
    print(instant.nanos);
    writer_.end_array();
  }
  writer_.end_object();
}

BlockParser::BlockParser(std::string_view block, const records::Schema* schema) : rest_(block), schema_(schema) {}

bool BlockParser::next(records::Record& record) {
  const bool is_first = !std::exchange(has_begun_, true);
  if (is_first && !take(rest_, '[')) refuse_block();
  skip_space(rest_);
  if (rest_.starts_with(']')) return false;
  if (!is_first && !take(rest_, ',')) refuse_block();
  skip_space(rest_);
  if (!rest_.starts_with('{')) throw Error("a record must be an object with named fields");

  record.arena.clear();
  if (const json::Token* const object = tokens_.scan(rest_, 1, json::max_tree_size)) {
    record.fields = view_tokens(*object, record.arena);
    rest_.remove_prefix(tokens_.used_bytes());
  } else {
    tree_ = json::parse(take_object(rest_));
    record.fields = records::view_json(tree_, record.arena);
  }
  record.is_verbatim = has_tag(record.fields) && record.fields.members().front().name == verbatim_tag;
  if (record.is_verbatim) record.fields = record.fields.members().front().value;
  if (record.fields.kind() != Kind::object || has_tag(record.fields)) {
    throw Error("a record must be an object with named fields");
  }
  resolve_members(record.fields, schema_, nullptr, record.arena);
  return true;
}

}  // namespace sluice::script_module
