#include <algorithm>
#include <array>
#include <limits>

#include <sluice/flows/modules/records/generate/random_values.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {
namespace {

using namespace records;

constexpr std::size_t max_elements = 9;
constexpr auto map_keys = std::to_array<std::string_view>({"key1", "key2", "key3", "key4"});
constexpr auto string_kinds =
    std::to_array<std::string_view>({"Animal.name", "Book.title", "Company.name", "Educator.university",
                                     "Lorem.sentence", "Lorem.word", "Name.fullName"});

/// Within this many records, a further record is left out wherever the schema allows that. So a recursive one ends.
constexpr std::size_t usual_depth = 4;

bool holds_records(const Type& type) {
  return type.kind == TypeKind::record || std::ranges::any_of(type.items, holds_records);
}

template <class Integer>
Value any_integer(RandomSource& random, Arena& arena) {
  return arena.integer(random.between(std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max()));
}

Value any_decimal(const Type& type, RandomSource& random, Arena& arena) {
  std::string digits;
  for (std::uint32_t place = type.scale; place < type.precision; ++place) {
    const std::int64_t digit = random.between(0, 9);
    if (digit > 0 || !digits.empty()) digits += static_cast<char>('0' + digit);
  }
  if (digits.empty()) digits += '0';
  if (type.scale > 0) digits += '.';
  for (std::uint32_t place = 0; place < type.scale; ++place) digits += static_cast<char>('0' + random.between(0, 9));
  return Value::number(arena.keep(digits));
}

Value any_bytes(std::size_t size, RandomSource& random, Arena& arena) {
  const std::span<char> bytes = arena.make<char>(size);
  for (char& byte : bytes) byte = static_cast<char>(random.below(256));
  return Value::bytes({bytes.data(), bytes.size()});
}

Value any_instant(Kind kind, const Type& type, std::int64_t seconds, RandomSource& random) {
  const auto nanos = static_cast<std::int32_t>(random.between(0, 999) * 1'000'000);
  return Value::temporal(kind, {seconds, nanos}).with_second_digits(type.scale);
}

Value any_scalar(const Type& type, RandomSource& random, Arena& arena) {
  switch (type.kind) {
    case TypeKind::boolean:
      return Value::boolean(random.below(2) == 0);
    case TypeKind::int32:
      return any_integer<std::int32_t>(random, arena);
    case TypeKind::int64:
      return any_integer<std::int64_t>(random, arena);
    case TypeKind::float32:
      return arena.real(static_cast<float>(random.between(-999'999, 999'999)) / 100);
    case TypeKind::float64:
      return arena.real(static_cast<double>(random.between(-999'999'999'999, 999'999'999'999)) / 1e6);
    case TypeKind::decimal:
      return any_decimal(type, random, arena);
    case TypeKind::enumeration:
      if (type.symbols.empty()) throw Error("the schema has an enum with no symbols");
      return Value::string(type.symbols[random.below(type.symbols.size())]);
    case TypeKind::uuid:
      return value_kind("Internet.uuid").make(random, arena);
    case TypeKind::bytes:
      return any_bytes(random.below(max_elements + 1), random, arena);
    case TypeKind::fixed:
      return any_bytes(type.size, random, arena);
    case TypeKind::date:
      return value_kind("DateAndTime.pastDate").make(random, arena);
    case TypeKind::time:
      return any_instant(Kind::time, type, random.between(0, day_seconds - 1), random);
    case TypeKind::timestamp:
      return any_instant(Kind::timestamp, type, random.now_seconds - random.between(1, 365 * day_seconds), random);
    case TypeKind::string:
      return value_kind(string_kinds.at(random.below(string_kinds.size()))).make(random, arena);
    default:
      return {};
  }
}

}  // namespace

Value RandomValues::of(const Schema& schema, std::size_t depth) const {
  if (depth >= max_depth / 10) throw Error("the schema's records always hold further records");
  const std::span<Member> members = arena.make<Member>(schema.fields().size());
  std::ranges::transform(schema.fields(), members.begin(),
                         [&](const Field& field) { return Member{field.name, of(field.type, depth + 1)}; });
  return Value::object(members);
}

Value RandomValues::of(const Type& type, std::size_t depth) const {
  const bool must_end = depth > usual_depth && holds_records(type);
  if (draws_null(type) || (must_end && type.is_nullable)) return {};
  switch (type.kind) {
    case TypeKind::record:
      return of(*type.record, depth);
    case TypeKind::choice:
      return of(type.items[random.below(type.items.size())], depth);
    case TypeKind::array: {
      const std::span<Value> elements = arena.make<Value>(must_end ? 0 : random.below(max_elements + 1));
      for (Value& element : elements) element = of(type.items.front(), depth);
      return Value::array(elements);
    }
    case TypeKind::map: {
      const std::span<Member> entries = arena.make<Member>(must_end ? 0 : map_keys.size());
      for (std::size_t index = 0; index < entries.size(); ++index) {
        entries[index] = {map_keys.at(index), of(type.items.front(), depth)};
      }
      return Value::object(entries);
    }
    default:
      return any_scalar(type, random, arena);
  }
}

}  // namespace sluice::records_module
