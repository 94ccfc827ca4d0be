#include <array>
#include <functional>
#include <memory>

#include <sluice/flows/modules/json/streamed_value.hpp>
#include <sluice/flows/modules/json/token_values.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/short_text.hpp>

namespace sluice::json_module {

using records::Member;
using records::Value;

class StreamedValue::Builder final : public json::TokenHandler {
 public:
  Builder(StreamedValue& result, const json::Reader& reader)
      : result_(result), reader_(reader), start_(reader.position().offset) {}

  void open(json::Kind container) override {
    if (depth_ == levels_.size()) levels_.emplace_back();
    levels_[depth_++].is_object = container == json::Kind::object;
  }

  void close(json::Kind /*container*/) override {
    Level& level = levels_[--depth_];
    add(level.is_object ? Value::object(merge_repeated_names(take(level.members, result_.long_objects_)))
                        : Value::array(take(level.elements, result_.long_arrays_)));
  }

  void key(std::string_view name) override {
    std::string_view& kept = recent_names_[std::hash<std::string_view>()(name) % recent_names_.size()];
    if (kept.empty() || !is_same_text(kept, name)) kept = keep(name);
    levels_[depth_ - 1].members.push_back({kept, {}});
  }

  void scalar(json::Kind kind, std::string_view text) override {
    if (kind == json::Kind::string) return add(Value::string(keep(text)));
    if (kind == json::Kind::number) return add(Value::number(keep(text)));
    add(kind == json::Kind::boolean ? Value::boolean(text == "true") : Value());
  }

 private:
  /// A container with more items stays in the vector that gathered them.
  static constexpr std::size_t max_copied_items = 4096;

  /// The items so far of an open container.
  struct Level {
    bool is_object = false;
    std::vector<Value> elements;
    std::vector<Member> members;
  };

  void add(const Value& value) {
    if (reader_.position().offset - start_ > records::max_record_size.bytes) {
      throw Error("a record is longer than {}; if it holds a list of records, set Starting Field Name",
                  sluice::to_text(records::max_record_size));
    }
    if (depth_ == 0) {
      result_.value_ = value;
    } else if (Level& level = levels_[depth_ - 1]; level.is_object) {
      level.members.back().value = value;
    } else {
      level.elements.push_back(value);
    }
  }

  template <class Item>
  std::span<Item> copy(std::span<const Item> items) {
    if (items.empty()) return {};
    Item* const copies = std::pmr::polymorphic_allocator<Item>(&result_.memory_).allocate(items.size());
    std::uninitialized_copy_n(items.data(), items.size(), copies);
    return {copies, items.size()};
  }

  std::string_view keep(std::string_view text) {
    if (text.empty()) return "";
    return {copy<char>(text).data(), text.size()};
  }

  /// Moves the items into the result, and leaves the vector empty.
  template <class Item>
  std::span<Item> take(std::vector<Item>& items, std::vector<std::vector<Item>>& long_ones) {
    if (items.size() > max_copied_items) return long_ones.emplace_back(std::exchange(items, {}));
    const std::span<Item> copies = copy<Item>(items);
    items.clear();
    return copies;
  }

  StreamedValue& result_;
  const json::Reader& reader_;
  std::uint64_t start_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
  std::array<std::string_view, 256> recent_names_;  ///< by hash, so that objects of one shape share their names
};

StreamedValue::StreamedValue(json::Reader& reader) {
  Builder builder(*this, reader);
  reader.stream(builder);
}

}  // namespace sluice::json_module
