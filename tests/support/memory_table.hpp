#pragma once

// A Table for testing the code that stores its state in one, without a database.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/model/table.hpp>

namespace sluice::testing {

class MemoryTable final : public Table {
 public:
  std::optional<StoredValue> get(std::string_view key) const override {
    const auto found = values_.find(key);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override {
    const auto found = values_.lower_bound(std::max(prefix, from));
    return found != values_.end() && found->first.starts_with(prefix) ? std::optional(found->first) : std::nullopt;
  }
  void put(std::string_view key, StoredValue value) override { values_[std::string(key)] = std::move(value); }
  void erase(std::string_view key) override { values_.erase(std::string(key)); }

  /// The value of the first key that starts with `prefix`, for a test to damage.
  StoredValue& first_value(std::string_view prefix) { return values_.at(first(prefix).value()); }

 private:
  std::map<std::string, StoredValue, std::less<>> values_;
};

}  // namespace sluice::testing
