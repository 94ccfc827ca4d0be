#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/json/value.hpp>

namespace sluice::json {
namespace {

/// Up to this many members, comparing names is faster than hashing one.
constexpr std::size_t max_unindexed_members = 32;

template <class Number>
std::optional<Number> read_all(std::string_view text) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, number);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

}  // namespace

std::string_view describe(Kind kind) {
  constexpr std::array names{"null", "a boolean", "a number", "a string", "an array", "an object"};
  return names.at(static_cast<std::size_t>(kind));
}

Object::Object(const Object& other) : members_(other.members_) { reindex(); }

Object& Object::operator=(const Object& other) {
  if (this != &other) *this = Object(other);
  return *this;
}

std::uint32_t& Object::slot_of(std::string_view name) const {
  std::vector<std::uint32_t>& slots = *index_;
  for (std::size_t at = std::hash<std::string_view>()(name);; ++at) {
    std::uint32_t& slot = slots[at & (slots.size() - 1)];
    if (slot == 0 || members_[slot - 1].name == name) return slot;
  }
}

void Object::reindex() {
  if (size() <= max_unindexed_members) return;
  if (!index_) index_ = std::make_unique<std::vector<std::uint32_t>>();
  index_->assign(std::bit_ceil(3 * size()), 0);
  for (std::uint32_t at = 0; at < size(); ++at) slot_of(members_[at].name) = at + 1;
}

const Value* Object::find(std::string_view name) const {
  if (size() > max_unindexed_members) {
    const std::uint32_t slot = slot_of(name);
    return slot == 0 ? nullptr : &members_[slot - 1].value;
  }
  for (const Member& member : members_) {
    if (is_same_text(member.name, name)) return &member.value;
  }
  return nullptr;
}

Value& Object::operator[](std::string_view name) {
  if (Value* known = find(name)) return *known;
  members_.push_back({std::string(name), {}});
  index_last();
  return members_.back().value;
}

void Object::index_last() {
  if (size() <= max_unindexed_members) return;
  if (size() == max_unindexed_members + 1 || 2 * size() > index_->size()) return reindex();
  slot_of(members_.back().name) = static_cast<std::uint32_t>(size());
}

Value Value::decimal(double number) {
  std::string text = java_double_text(number);
  return std::isfinite(number) ? Value::number(std::move(text)) : string(std::move(text));
}

std::optional<std::int64_t> Value::to_integer() const {
  return is_number() ? read_all<std::int64_t>(text()) : std::nullopt;
}

std::optional<double> Value::to_decimal() const { return is_number() ? read_all<double>(text()) : std::nullopt; }

std::size_t Value::size() const {
  if (const Array* elements = array()) return elements->size();
  return object() != nullptr ? object()->size() : 0;
}

std::size_t Value::depth() const {
  std::size_t deepest = 0;
  each([&](const Value& item) {
    if (item.is_container()) deepest = std::max(deepest, item.depth());
  });
  return is_container() ? deepest + 1 : 0;
}

std::size_t Value::memory_bytes() const {
  std::size_t bytes = sizeof(Value) + text().size();
  if (const Object* members = object()) {
    for (const Member& member : *members) bytes += sizeof(std::string) + member.name.size();
  }
  each([&](const Value& item) { bytes += item.memory_bytes(); });
  return bytes;
}

bool Value::operator==(const Value& other) const {
  if (kind() != other.kind() || size() != other.size()) return false;
  if (const Array* elements = array()) return *elements == *other.array();
  if (const Object* members = object()) {
    return std::ranges::all_of(*members, [&](const Member& member) {
      const Value* same_name = other.find(member.name);
      return same_name != nullptr && *same_name == member.value;
    });
  }
  if (text() == other.text()) return true;
  if (!is_number()) return false;
  // Integers have one spelling, and long ones must not be rounded into each other.
  const auto is_integer = [](std::string_view digits) { return digits.find_first_of(".eE") == std::string_view::npos; };
  const std::optional<long double> number = parse_number(text());
  if (is_integer(text()) && is_integer(other.text()) && number != 0) return false;
  return number && number == parse_number(other.text());
}

std::optional<long double> parse_number(std::string_view text) {
  if (const auto whole = read_all<std::int64_t>(text)) return static_cast<long double>(*whole);
  const auto number = read_all<long double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Value& TreeBudget::extend_to(Array& array, std::uint64_t index) {
  if (index >= array.size()) {
    spend(std::min(index - array.size(), max_tree_size.bytes) * sizeof(Value) + sizeof(Value));
    array.resize(index + 1);
  }
  return array[index];
}

void TreeBudget::refuse() {
  throw Error(
      "the JSON would take more than {} of memory: split it first with SplitJson, or have JsonTreeReader read the "
      "records in one of its arrays with Starting Field Name",
      to_text(max_tree_size));
}

}  // namespace sluice::json
