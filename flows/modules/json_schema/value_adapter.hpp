#pragma once

// Shows a json::Value to valijson, which sets the names of the methods here.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>

#include <valijson/internal/basic_adapter.hpp>
#include <valijson/internal/frozen_value.hpp>

#include <sluice/flows/modules/json_schema/value_rules.hpp>
#include <sluice/flows/sdk/errors.hpp>

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
namespace sluice::json_schema_module {

class ValueAdapter;
using MemberAdapter = std::pair<std::string, ValueAdapter>;

/// The elements or the members of a value, each seen as a `View`.
template <class Item, class View>
class ItemRange {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = View;
    using difference_type = std::ptrdiff_t;
    using pointer = View*;
    using reference = View&;

    explicit Iterator(const Item* item) : item_(item) {}

    View operator*() const {
      if constexpr (std::is_same_v<Item, json::Member>) {
        return View(item_->name, typename View::second_type(item_->value));
      } else {
        return View(*item_);
      }
    }
    auto operator->() const { return valijson::adapters::DerefProxy<View>(**this); }
    void advance(std::ptrdiff_t count) { item_ += count; }
    Iterator& operator++() { return *this = Iterator(item_ + 1); }
    Iterator& operator--() { return *this = Iterator(item_ - 1); }
    Iterator operator++(int) { return Iterator(item_++); }
    bool operator==(const Iterator&) const = default;

   private:
    const Item* item_;
  };
  using iterator = Iterator;
  using const_iterator = Iterator;

  ItemRange() = default;
  explicit ItemRange(const json::Array& array) : first_(array.data()), size_(array.size()) {}
  explicit ItemRange(const json::Object& object) : first_(object.begin()), size_(object.size()), object_(&object) {}

  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(first_ + size_); }
  std::size_t size() const { return size_; }

  Iterator find(const std::string& name) const {
    const json::Value* const value = object_ != nullptr ? object_->find(name) : nullptr;
    if (value == nullptr) return end();
    const auto distance = reinterpret_cast<const char*>(value) - reinterpret_cast<const char*>(first_);
    return Iterator(first_ + static_cast<std::size_t>(distance) / sizeof(Item));
  }

 private:
  const Item* first_ = nullptr;
  std::size_t size_ = 0;
  const json::Object* object_ = nullptr;
};

using ElementRange = ItemRange<json::Value, ValueAdapter>;
using MemberRange = ItemRange<json::Member, MemberAdapter>;

/// valijson reads no number and keeps no value, since value_rules.hpp has the keywords that would.
class ValueView {
 public:
  explicit ValueView(const json::Value& value) : value_(&value) {}

  static bool hasStrictTypes() { return true; }
  valijson::adapters::FrozenValue* freeze() const { return nullptr; }

  bool isArray() const { return value_->array() != nullptr; }
  bool isObject() const { return value_->object() != nullptr; }
  bool isBool() const { return value_->kind() == json::Kind::boolean; }
  bool isNull() const { return value_->is_null(); }
  bool isString() const { return value_->is_string(); }
  bool isNumber() const { return value_->is_number(); }
  bool isInteger() const { return is_integer(*value_); }
  bool isDouble() const { return isNumber() && !isInteger(); }

  std::optional<ElementRange> getArrayOptional() const {
    return isArray() ? std::optional(ElementRange(*value_->array())) : std::nullopt;
  }
  std::optional<MemberRange> getObjectOptional() const {
    return isObject() ? std::optional(MemberRange(*value_->object())) : std::nullopt;
  }
  bool getArraySize(std::size_t& size) const { return give(isArray(), value_->size(), size); }
  bool getObjectSize(std::size_t& size) const { return give(isObject(), value_->size(), size); }
  bool getBool(bool& truth) const { return give(isBool(), value_->is_true(), truth); }
  bool getString(std::string& text) const { return give(isString(), value_->text(), text); }
  bool getDouble(double& /*number*/) const { return false; }
  bool getInteger(std::int64_t& /*number*/) const { return false; }

 private:
  template <class From, class To>
  static bool give(bool is_of_kind, const From& value, To& result) {
    if (is_of_kind) result = value;
    return is_of_kind;
  }

  const json::Value* value_;
};

class ValueAdapter final
    : public valijson::adapters::BasicAdapter<ValueAdapter, ElementRange, MemberAdapter, MemberRange, ValueView> {
 public:
  explicit ValueAdapter(const json::Value& value) : BasicAdapter(ValueView(value)), value_(&value) {}

  const json::Value& value() const { return *value_; }

 private:
  const json::Value* value_;
};

}  // namespace sluice::json_schema_module
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)
