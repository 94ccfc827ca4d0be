#pragma once

// The interface of a durable, ordered key-value table. A processor's state is one.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/model/batch.hpp>

namespace sluice {

/// A stored value: bytes, and perhaps flowfiles, whose content it keeps alive.
struct StoredValue {
  std::string bytes;
  std::shared_ptr<const Batch> batch;
};

/// Another name for StoredValue.
using Record = StoredValue;

/// Durable values in the order of their keys. Changes commit with the transaction that made them. Not thread-safe.
class Table {
 public:
  static constexpr std::size_t max_key_bytes = 480;

  virtual ~Table() = default;

  virtual std::optional<StoredValue> get(std::string_view key) const = 0;

  /// The first key that is not before `from`, if it starts with `prefix`.
  virtual std::optional<std::string> seek(std::string_view prefix, std::string_view from) const = 0;

  virtual void put(std::string_view key, StoredValue value) = 0;
  virtual void erase(std::string_view key) = 0;

  std::optional<std::string> first(std::string_view prefix) const { return seek(prefix, prefix); }
  std::optional<std::string> next(std::string_view prefix, const std::string& key) const {
    return seek(prefix, key + '\0');
  }
};

}  // namespace sluice
