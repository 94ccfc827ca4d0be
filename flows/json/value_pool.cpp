#include <memory>
#include <ranges>

#include <sluice/flows/json/value_pool.hpp>

namespace sluice::json {
namespace {

constexpr std::size_t max_pool_bytes = mebibytes(1).bytes;
constexpr std::size_t max_buffer_bytes = kibibytes(32).bytes;

/// A std::string holds this much without a buffer.
constexpr std::size_t inline_characters = 15;

std::size_t bytes_of(const std::string& text) { return text.capacity(); }
std::size_t bytes_of(const Array& elements) { return elements.capacity() * sizeof(Value); }
std::size_t bytes_of(const Object& members) { return members.capacity() * sizeof(Member); }

/// As emplace(), without its call to destroy a null.
template <class Type, class Variant>
Type& become(Variant& data) {
  if (data.index() != 0) std::destroy_at(&data);
  return *std::get_if<Type>(std::construct_at(&data, std::in_place_type<Type>));
}

}  // namespace

ValuePool& ValuePool::of_this_thread() {
  thread_local ValuePool pool;
  return pool;
}

template <class Buffer>
void ValuePool::keep(Buffer& buffer, std::vector<Buffer>& spares) {
  const std::size_t bytes = bytes_of(buffer);
  if (bytes == 0 || bytes > max_buffer_bytes || bytes_ + bytes > max_pool_bytes) return;
  buffer.clear();
  spares.push_back(std::move(buffer));
  bytes_ += bytes;
}

template <class Buffer>
void ValuePool::reuse(Buffer& empty, std::vector<Buffer>& spares) {
  if (spares.empty()) return;
  bytes_ -= bytes_of(spares.back());
  std::destroy_at(&empty);
  std::construct_at(&empty, std::move(spares.back()));
  spares.pop_back();
}

inline void ValuePool::fill(std::string& empty, std::string_view text) {
  if (text.size() > inline_characters) reuse(empty, strings_);
  empty.append(text);
}

void ValuePool::make(Value& place, Kind kind, std::string_view text) {
  switch (kind) {
    case Kind::null:
      become<std::monostate>(place.data_);
      return;
    case Kind::boolean:
      become<bool>(place.data_) = text.starts_with('t');
      return;
    case Kind::number:
      return fill(become<Value::Digits>(place.data_).text, text);
    case Kind::string:
      return fill(become<std::string>(place.data_), text);
    case Kind::array:
      return reuse(become<Array>(place.data_), arrays_);
    case Kind::object:
      return reuse(become<Object>(place.data_), objects_);
  }
}

Value& ValuePool::member(Object& members, std::string_view name) {
  if (Value* known = members.find(name)) return *known;
  Member& member = members.members_.emplace_back();
  fill(member.name, name);
  members.index_last();
  return member.value;
}

std::size_t ValuePool::copy(const Value& value, Value& place) {
  const std::string_view text = value.text();
  make(place, value.kind(), text);
  std::size_t bytes = sizeof(Value) + text.size();
  if (const Array* elements = value.array()) {
    Array& copies = *place.array();
    copies.reserve(elements->size());
    for (const Value& element : *elements) bytes += copy(element, copies.emplace_back());
  } else if (const Object* members = value.object()) {
    Object& copies = *place.object();
    copies.reserve(members->size());
    for (const Member& member : *members) {
      Member& added = copies.members_.emplace_back();
      fill(added.name, member.name);
      bytes += sizeof(std::string) + member.name.size() + copy(member.value, added.value);
    }
    copies.reindex();
  }
  return bytes;
}

/// Last first, so that the next tree of the same shape gets buffers of the sizes that it needs.
void ValuePool::take_buffers(Value& tree) {
  const auto take_text = [&](std::string& text) __attribute__((always_inline)) {
    if (text.capacity() > inline_characters) keep(text, strings_);
  };
  const auto take_item = [&](Value& item) __attribute__((always_inline)) {
    if (auto* text = std::get_if<std::string>(&item.data_)) return take_text(*text);
    if (auto* digits = std::get_if<Value::Digits>(&item.data_)) return take_text(digits->text);
    if (item.is_container()) take_buffers(item);
  };
  if (Array* elements = tree.array()) {
    for (Value& element : std::views::reverse(*elements)) take_item(element);
    keep(*elements, arrays_);
  } else if (Object* object = tree.object()) {
    for (Member& member : std::views::reverse(object->members_)) {
      take_item(member.value);
      take_text(member.name);
    }
    keep(*object, objects_);
  } else {
    take_item(tree);
  }
}

void ValuePool::recycle(Value& tree) {
  take_buffers(tree);
  tree.data_.emplace<std::monostate>();
}

}  // namespace sluice::json
