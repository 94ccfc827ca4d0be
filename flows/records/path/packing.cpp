#include <sluice/flows/records/path/packing.hpp>

namespace sluice::records {
namespace {

constexpr std::size_t count_bytes = 4;
constexpr std::size_t seconds_bytes = 8;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

void put_at(std::size_t at, std::uint64_t number, std::size_t bytes, std::string& out) {
  for (; bytes > 0; number >>= 8U) out[at + --bytes] = static_cast<char>(number);
}

void put(std::uint64_t number, std::size_t bytes, std::string& out) {
  out.append(bytes, '\0');
  put_at(out.size() - bytes, number, bytes, out);
}

std::string_view take(std::string_view& rest, std::size_t bytes) {
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(taken.size());
  return taken;
}

std::uint64_t take_number(std::string_view& rest, std::size_t bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : take(rest, bytes)) number = number << 8U | byte;
  return number;
}

void put_item(const Value& value, std::string& out) {
  put(0, count_bytes, out);
  const std::size_t start = out.size();
  pack(value, out);
  put_at(start - count_bytes, out.size() - start, count_bytes, out);
}

Value take_item(std::string_view& rest, Arena& arena) {
  const std::size_t size = take_number(rest, count_bytes);
  return unpack(take(rest, size), arena);
}

}  // namespace

void pack(const Value& value, std::string& out) {
  out += static_cast<char>(value.kind());
  out += value.text();
  if (value.is_temporal()) {
    put(static_cast<std::uint64_t>(value.instant().seconds) ^ sign_bit, seconds_bytes, out);
    put(value.instant().nanos, count_bytes, out);
  }
  if (value.is_container()) put(value.elements().size() + value.members().size(), count_bytes, out);
  for (const Value& element : value.elements()) put_item(element, out);
  for (const Member& member : value.members()) {
    put_item(Value::string(member.name), out);
    put_item(member.value, out);
  }
}

Value unpack(std::string_view bytes, Arena& arena) {
  switch (const auto kind = static_cast<Kind>(take_number(bytes, 1))) {
    case Kind::null:
      return {};
    case Kind::boolean:
      return Value::boolean(bytes == "true");
    case Kind::number:
      return Value::number(bytes);
    case Kind::string:
      return Value::string(bytes);
    case Kind::bytes:
      return Value::bytes(bytes);
    case Kind::array: {
      const std::span<Value> elements = arena.make<Value>(take_number(bytes, count_bytes));
      for (Value& element : elements) element = take_item(bytes, arena);
      return Value::array(elements);
    }
    case Kind::object: {
      const std::span<Member> members = arena.make<Member>(take_number(bytes, count_bytes));
      for (Member& member : members) member = {take_item(bytes, arena).text(), take_item(bytes, arena)};
      return Value::object(members);
    }
    default:
      return Value::temporal(kind, {static_cast<std::int64_t>(take_number(bytes, seconds_bytes) ^ sign_bit),
                                    static_cast<std::int32_t>(take_number(bytes, count_bytes))});
  }
}

}  // namespace sluice::records
