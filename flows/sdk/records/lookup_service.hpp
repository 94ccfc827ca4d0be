#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>

#include <sluice/flows/records/value.hpp>
#include <sluice/flows/sdk/service.hpp>

namespace sluice::records {

/// Values by key. Immutable once shared.
class LookupTable {
 public:
  /// Copies both. Returns false if the key had a value, which this one replaces. Throws Error past the arena's limit.
  bool put(std::string_view key, const Value& value) {
    return values_.insert_or_assign(arena_.keep(key), arena_.keep(value)).second;
  }

  /// Null if there is none.
  const Value* find(std::string_view key) const {
    const auto found = values_.find(key);
    return found != values_.end() ? &found->second : nullptr;
  }

 private:
  Arena arena_;
  std::unordered_map<std::string_view, Value> values_;
};

/// The service "lookup service".
class LookupService : public Service {
 public:
  static constexpr auto kind = "lookup service";

  /// As it is now. Throws Outage if it cannot be had.
  virtual std::shared_ptr<const LookupTable> table(Environment& environment) const = 0;
};

}  // namespace sluice::records
