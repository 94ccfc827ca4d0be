#pragma once

// The values of records. A Value is a 16-byte view that owns nothing: its text and items are stored in a parser's
// buffer, in a schema or in an Arena. So reading a row allocates nothing, and a value that must outlive its record
// needs Arena::keep(). Dates, times and timestamps are together called temporal values. Nothing here is synchronized.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/time/time_zone.hpp>

namespace sluice::records {

/// The most that one record may take, as text and again in memory.
inline constexpr ByteSize max_record_size = mebibytes(256);

/// How deep values and schemas may nest. Code that walks one may take stack for each level.
inline constexpr std::size_t max_depth = 1000;

/// Starts the name of a cell that lies beyond its header's columns. Its index follows.
inline constexpr std::string_view surplus_field_prefix = "unknown_field_index_";

/// An `object` is a record or a map: only a schema tells them apart.
enum class Kind : std::uint8_t { null, boolean, number, string, bytes, date, time, timestamp, array, object };

/// Names the Avro type that a value was read as, so that it takes the same branch of a union when it is written: a
/// float stays a float beside a double, and a record stays apart from another with the same fields. See
/// avro_tags.hpp.
enum class AvroTag : std::uint16_t { none };

struct Member;

class Value {
 public:
  Value() = default;

  static Value boolean(bool truth) { return viewing(Kind::boolean, truth ? "true" : "false"); }
  /// `digits` are in JSON's spelling, and stay as they are. So NaN and infinity are strings.
  static Value number(std::string_view digits) { return viewing(Kind::number, digits); }
  /// Valid UTF-8.
  static Value string(std::string_view text) { return viewing(Kind::string, text); }
  static Value bytes(std::string_view bytes) { return viewing(Kind::bytes, bytes); }
  /// A `date` is its midnight in UTC, and a `time` is that time on the first day of 1970 in UTC.
  static Value temporal(Kind kind, time::Instant instant) {
    Value value(kind, nullptr, static_cast<std::size_t>(instant.nanos));
    value.seconds_ = instant.seconds;
    return value;
  }
  static Value array(std::span<Value> elements) { return {Kind::array, elements.data(), elements.size()}; }
  /// The names are distinct. A field that is missing has no member, which is not the same as a null one.
  static Value object(std::span<Member> members);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool has_text() const { return kind_ >= Kind::boolean && kind_ <= Kind::bytes; }
  bool is_temporal() const { return kind_ >= Kind::date && kind_ <= Kind::timestamp; }
  bool is_container() const { return kind_ >= Kind::array; }
  bool is_true() const { return kind_ == Kind::boolean && size_ == 4; }

  /// The Type::scale of a temporal value's type.
  std::uint8_t second_digits() const { return detail_; }
  Value with_second_digits(std::uint32_t digits) const {
    Value value = *this;
    value.detail_ = static_cast<std::uint8_t>(digits);
    return value;
  }

  /// The kind that it is compared as. That is its own, except for a cell such as `08` or `True`, which inference leaves
  /// a string so that its text survives, and marks as a number or a boolean.
  Kind compared_as() const { return kind_ == Kind::string && detail_ != 0 ? static_cast<Kind>(detail_) : kind_; }
  /// For a string.
  Value with_compared_as(Kind kind) const {
    Value value = *this;
    value.detail_ = static_cast<std::uint8_t>(kind);
    return value;
  }

  AvroTag avro_tag() const { return avro_tag_; }
  Value with_avro_tag(AvroTag tag) const {
    Value value = *this;
    value.avro_tag_ = tag;
    return value;
  }

  /// Each of these is empty for the other kinds. Copies of a value share its items, which may be changed in place.
  std::string_view text() const {
    return has_text() ? std::string_view(static_cast<const char*>(data_), size_) : std::string_view();
  }
  time::Instant instant() const {
    return is_temporal() ? time::Instant{seconds_, static_cast<std::int32_t>(size_)} : time::Instant();
  }
  std::span<Value> elements() const { return items<Value>(Kind::array); }
  std::span<Member> members() const;

  /// The member of that name, or null. It searches: Schema::align() is for many names.
  Value* find(std::string_view name) const;

 private:
  Value(Kind kind, const void* data, std::size_t size)
      : data_(data), size_(static_cast<std::uint32_t>(size)), kind_(kind) {}
  static Value viewing(Kind kind, std::string_view text) { return {kind, text.data(), text.size()}; }

  template <class Item>
  std::span<Item> items(Kind kind) const {
    return kind_ == kind ? std::span(static_cast<Item*>(const_cast<void*>(data_)), size_) : std::span<Item>();
  }

  union {
    const void* data_ = nullptr;
    std::int64_t seconds_;
  };
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::null;
  std::uint8_t detail_ = 0;  ///< second_digits() of a temporal value, or compared_as() of a string
  AvroTag avro_tag_ = AvroTag::none;
};

static_assert(sizeof(Value) == 16);

struct Member {
  std::string_view name;
  Value value;
};

inline Value Value::object(std::span<Member> members) { return {Kind::object, members.data(), members.size()}; }
inline std::span<Member> Value::members() const { return items<Member>(Kind::object); }

/// Memory for values, all freed at once. Any call throws Error once it holds more than `max_record_size`.
class Arena {
 public:
  /// Null values, or members with no name.
  template <class Item>
  std::span<Item> make(std::size_t count) {
    auto* const items = static_cast<Item*>(allocate(count, sizeof(Item)));
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  std::string_view keep(std::string_view text);
  /// A deep copy, with its texts and names.
  Value keep(const Value& value);

  Value integer(std::int64_t number);
  /// The shortest digits that read back as the same number, with `.0` after a whole one.
  Value real(double number);
  Value real(float number);

  /// Sets a member, which goes to the end if it is new. The name is copied, and the value is not.
  void set(Value& object, std::string_view name, Value value);

  /// Invalidates all that the arena has made, and keeps some memory for the next record.
  void clear();

  std::size_t held_bytes() const { return held_bytes_; }

 private:
  void* allocate(std::size_t count, std::size_t item_bytes) {
    const std::size_t bytes = (count * item_bytes + 7) & ~std::size_t{7};
    if (count > max_record_size.bytes || bytes > free_.size()) grow(count, item_bytes);
    char* const start = free_.data();
    free_ = free_.subspan(bytes);
    return start;
  }
  void grow(std::size_t count, std::size_t item_bytes);

  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> last_block_;
  std::span<char> free_;
  std::size_t held_bytes_ = 0;
};

/// One record. It stays valid until its source reads the next into it.
struct Record {
  Value fields;  ///< an object
  Arena arena;
  std::uint64_t number = 0;  ///< from 1

  /// The record was read from JSON and is unchanged. A JSON writer with the same schema then prints each object that
  /// has no null as it is, without adding nulls for missing fields. Code that changes a record must clear this.
  bool is_verbatim = false;

  /// For a row with too many or too few cells, which only RecordReadMode::raw returns: the error message. Otherwise
  /// empty.
  std::string_view cell_count_error;
};

}  // namespace sluice::records
