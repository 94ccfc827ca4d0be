#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::records {
namespace {

constexpr std::size_t first_block_bytes = 1024;
constexpr std::size_t max_block_bytes = mebibytes(1).bytes;

/// Numbers with more digits than this before the point, or zeros after it, get an exponent.
constexpr std::int64_t max_plain_digits = 21;

template <class Real>
Value spell(Real number, Arena& arena) {
  if (std::isnan(number)) return Value::string("NaN");
  if (std::isinf(number)) return Value::string(number < 0 ? "-Infinity" : "Infinity");
  std::array<char, 32> room{};
  // In this range, the fixed notation has the same digits as the scientific.
  if (const Real size = std::abs(number);
      size >= Real(1e-4) && size < Real(1ULL << std::numeric_limits<Real>::digits)) {
    char* end = std::to_chars(room.begin(), room.end(), number, std::chars_format::fixed).ptr;
    if (std::find(room.data(), end, '.') == end) end = std::ranges::copy(std::string_view(".0"), end).out;
    return Value::number(arena.keep({room.data(), end}));
  }
  char* const end = std::to_chars(room.begin(), room.end(), number, std::chars_format::scientific).ptr;
  const DecimalNumber numeral = DecimalNumber::parse({room.data(), end}).value();
  const bool is_plain = numeral.point <= max_plain_digits && numeral.point > -max_plain_digits;
  return Value::number(arena.keep(is_plain ? numeral.plain(1) : numeral.scientific()));
}

}  // namespace

Value* Value::find(std::string_view name) const {
  const std::span<Member> all = members();
  const auto found = std::ranges::find_if(all, [&](const Member& member) { return is_same_text(member.name, name); });
  return found == all.end() ? nullptr : &found->value;
}

std::string_view Arena::keep(std::string_view text) {
  if (text.empty()) return "";
  auto* const copy = static_cast<char*>(allocate(text.size(), 1));
  copy_text(text, copy);
  return {copy, text.size()};
}

Value Arena::keep(const Value& value) {
  const AvroTag tag = value.avro_tag();
  switch (value.kind()) {
    case Kind::number:
      return Value::number(keep(value.text())).with_avro_tag(tag);
    case Kind::string:
      return Value::string(keep(value.text())).with_compared_as(value.compared_as()).with_avro_tag(tag);
    case Kind::bytes:
      return Value::bytes(keep(value.text())).with_avro_tag(tag);
    case Kind::array: {
      const std::span<Value> copies = make<Value>(value.elements().size());
      std::ranges::transform(value.elements(), copies.begin(), [&](const Value& element) { return keep(element); });
      return Value::array(copies).with_avro_tag(tag);
    }
    case Kind::object: {
      const std::span<Member> copies = make<Member>(value.members().size());
      std::ranges::transform(value.members(), copies.begin(),
                             [&](const Member& member) { return Member{keep(member.name), keep(member.value)}; });
      return Value::object(copies).with_avro_tag(tag);
    }
    default:
      return value;
  }
}

Value Arena::integer(std::int64_t number) {
  std::array<char, 24> room{};
  return Value::number(keep({room.data(), std::to_chars(room.begin(), room.end(), number).ptr}));
}

Value Arena::real(double number) { return spell(number, *this); }
Value Arena::real(float number) { return spell(number, *this); }

void Arena::set(Value& object, std::string_view name, Value value) {
  if (Value* const existing = object.find(name)) {
    *existing = value;
    return;
  }
  const std::size_t count = object.members().size() + 1;
  const std::span members(static_cast<Member*>(allocate(count, sizeof(Member))), count);
  std::uninitialized_copy_n(object.members().data(), count - 1, members.data());
  std::construct_at(&members.back(), Member{keep(name), value});
  object = Value::object(members).with_avro_tag(object.avro_tag());
}

void Arena::clear() {
  if (last_block_.size() > max_block_bytes) {
    blocks_.clear();
    last_block_ = {};
  } else if (blocks_.size() > 1) {
    blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  }
  free_ = last_block_;
  held_bytes_ = last_block_.size();
}

void Arena::grow(std::size_t count, std::size_t item_bytes) {
  if (count > max_record_size.bytes || held_bytes_ + count * item_bytes > max_record_size.bytes) {
    throw Error("a record takes more than {} of memory", sluice::to_text(max_record_size));
  }
  const std::size_t size =
      std::max(count * item_bytes + 8, std::clamp(2 * last_block_.size(), first_block_bytes, max_block_bytes));
  blocks_.push_back(std::make_unique_for_overwrite<char[]>(size));
  free_ = last_block_ = {blocks_.back().get(), size};
  held_bytes_ += size;
}

}  // namespace sluice::records
