#pragma once

// JSON values as a tree in memory. A tree owns its data, and several threads may read one at once.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <sluice/flows/base/units.hpp>

namespace sluice::json {

/// How deep a document may nest. Code that walks a tree may take stack for each level.
inline constexpr std::size_t max_depth = 1000;

/// The most memory that one tree may take. Documents of any size can still be streamed.
inline constexpr ByteSize max_tree_size = gibibytes(1);

enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

/// For messages: "an array".
std::string_view describe(Kind kind);

class Value;
struct Member;
using Array = std::vector<Value>;

/// Members with distinct names, in the order in which they came. Finding one takes constant time.
class Object {
 public:
  Object();
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  std::size_t capacity() const;
  void reserve(std::size_t size);
  /// Keeps the capacity.
  void clear();

  /// Do not change a name through these.
  Member* begin();
  Member* end();
  const Member* begin() const;
  const Member* end() const;

  /// Null if there is none.
  const Value* find(std::string_view name) const;
  Value* find(std::string_view name) { return const_cast<Value*>(std::as_const(*this).find(name)); }

  /// Adds a null at the end if there is none.
  Value& operator[](std::string_view name);

  /// Hands the members to `change`, which may remove and reorder them.
  template <class Change>
  void rearrange(Change change) {
    change(members_);
    reindex();
  }

 private:
  friend class ValuePool;

  void reindex();
  void index_last();
  std::uint32_t& slot_of(std::string_view name) const;

  std::vector<Member> members_;
  /// An open hash table of positions from 1. A small object does not use it.
  std::unique_ptr<std::vector<std::uint32_t>> index_;
};

/// A JSON tree in which numbers keep their digits and members their order.
class Value {
 public:
  Value() = default;
  explicit Value(Array elements) : data_(std::move(elements)) {}
  explicit Value(Object members) : data_(std::move(members)) {}

  static Value boolean(bool truth) { return {std::in_place_type<bool>, truth}; }
  static Value string(std::string text) { return {std::in_place_type<std::string>, std::move(text)}; }
  /// `digits` are in JSON's spelling.
  static Value number(std::string digits) { return {std::in_place_type<Digits>, Digits{std::move(digits)}}; }
  static Value integer(std::int64_t number) { return Value::number(std::to_string(number)); }
  /// Spelled as in Java: `2.0`, `1.0E21`. Infinity and NaN, which JSON lacks, become strings.
  static Value decimal(double number);

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_null() const { return kind() == Kind::null; }
  bool is_number() const { return kind() == Kind::number; }
  bool is_string() const { return kind() == Kind::string; }
  bool is_container() const { return kind() >= Kind::array; }
  bool is_true() const { return kind() == Kind::boolean && std::get<bool>(data_); }

  /// A string's characters, a number's digits, `true`, `false` or `null`. Empty for a container.
  std::string_view text() const;

  /// Both return nothing unless the value is a number. For to_integer(), it must also fit and have no fraction or
  /// exponent.
  std::optional<std::int64_t> to_integer() const;
  std::optional<double> to_decimal() const;

  /// Null if it is something else.
  Array* array() { return std::get_if<Array>(&data_); }
  const Array* array() const { return std::get_if<Array>(&data_); }
  Object* object() { return std::get_if<Object>(&data_); }
  const Object* object() const { return std::get_if<Object>(&data_); }

  /// Null unless it is an object with that member.
  const Value* find(std::string_view name) const { return object() != nullptr ? object()->find(name) : nullptr; }

  /// How many elements or members it has.
  std::size_t size() const;

  /// Calls `visit` with each element, or with each member's value.
  template <class Visit>
  void each(Visit visit) const;
  template <class Visit>
  void each(Visit visit);

  /// Both walk the whole tree. The depth of a scalar is 0.
  std::size_t depth() const;
  std::size_t memory_bytes() const;

  /// Numbers are equal by value, and objects in any order.
  bool operator==(const Value& other) const;

 private:
  friend class ValuePool;

  struct Digits {
    std::string text;
  };

  template <class Type>
  Value(std::in_place_type_t<Type> type, Type data) : data_(type, std::move(data)) {}

  std::variant<std::monostate, bool, Digits, std::string, Array, Object> data_;
};

struct Member {
  std::string name;
  Value value;
};

/// The number that a text spells, exact for every 64-bit integer.
std::optional<long double> parse_number(std::string_view text);

/// Counts the memory of a tree that is being built.
class TreeBudget {
 public:
  /// Throws Error past `max_tree_size`.
  void spend(std::uint64_t bytes) {
    spent_bytes_ += bytes;
    if (spent_bytes_ > max_tree_size.bytes) refuse();
  }

  /// Adds nulls until the array has that index, and returns the element there.
  Value& extend_to(Array& array, std::uint64_t index);

 private:
  [[noreturn]] static void refuse();

  std::uint64_t spent_bytes_ = 0;
};

// These need Member to be complete.
inline Object::Object() = default;
inline Object::Object(Object&& other) noexcept = default;
inline Object& Object::operator=(Object&& other) noexcept = default;
inline Object::~Object() = default;
inline std::size_t Object::size() const { return members_.size(); }
inline std::size_t Object::capacity() const { return members_.capacity(); }
inline void Object::clear() { members_.clear(); }
inline void Object::reserve(std::size_t size) { members_.reserve(size); }
inline Member* Object::begin() { return members_.data(); }
inline Member* Object::end() { return members_.data() + members_.size(); }
inline const Member* Object::begin() const { return members_.data(); }
inline const Member* Object::end() const { return members_.data() + members_.size(); }

inline std::string_view Value::text() const {
  if (const auto* characters = std::get_if<std::string>(&data_)) return *characters;
  if (const auto* digits = std::get_if<Digits>(&data_)) return digits->text;
  if (const auto* truth = std::get_if<bool>(&data_)) return *truth ? "true" : "false";
  return is_null() ? "null" : "";
}

template <class Visit>
void Value::each(Visit visit) const {
  if (const Array* elements = array()) {
    for (const Value& element : *elements) visit(element);
  } else if (const Object* members = object()) {
    for (const Member& member : *members) visit(member.value);
  }
}

template <class Visit>
void Value::each(Visit visit) {
  std::as_const(*this).each([&](const Value& item) { visit(const_cast<Value&>(item)); });
}

}  // namespace sluice::json
