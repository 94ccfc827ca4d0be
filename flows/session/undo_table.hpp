#pragma once

// Gives a processor's state its rollback: the changes of a call that throws are taken back.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice::session {

/// Passes everything on to another table, which must outlive it, and can undo changes. Not thread-safe.
class UndoTable final : public Table {
 public:
  explicit UndoTable(Table& table) : table_(table) {}

  std::optional<StoredValue> get(std::string_view key) const override {
    if (!has_last_ || key != last_key_) {
      last_value_ = table_.get(key);
      last_key_ = key;
      has_last_ = true;
    }
    return last_value_;
  }
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override {
    return table_.seek(prefix, from);
  }
  void put(std::string_view key, StoredValue value) override {
    remember(key);
    has_batches_ = has_batches_ || value.batch;
    memory_bytes_ += value.bytes.size();
    table_.put(key, std::move(value));
  }
  void erase(std::string_view key) override {
    remember(key);
    table_.erase(key);
  }

  /// Of the values that were put, and those that they replaced.
  std::size_t memory_bytes() const { return memory_bytes_; }

  std::size_t mark() const { return before_.size(); }

  /// Adds the flowfiles that the changed values had before all changes, and those that they have now.
  void compare(Batch& before, Batch& now) const {
    if (!has_batches_) return;
    std::set<std::string_view> seen;
    for (const auto& [key, old] : before_) {
      if (!seen.insert(key).second) continue;
      const auto old_batch = old ? old->batch : nullptr;
      const auto new_batch = table_.get(key).value_or(StoredValue{}).batch;
      if (old_batch == new_batch) continue;
      if (old_batch) before.append(*old_batch);
      if (new_batch) now.append(*new_batch);
    }
  }

  void undo(std::size_t mark) {
    has_last_ = false;
    for (; before_.size() > mark; before_.pop_back()) {
      auto& [key, value] = before_.back();
      if (value) {
        table_.put(key, std::move(*value));
      } else {
        table_.erase(key);
      }
    }
  }

 private:
  void remember(std::string_view key) {
    before_.emplace_back(key, has_last_ && key == last_key_ ? std::move(last_value_) : table_.get(key));
    has_last_ = false;
    if (const std::optional<StoredValue>& old = before_.back().second) {
      has_batches_ = has_batches_ || old->batch;
      memory_bytes_ += old->bytes.size();
    }
  }

  Table& table_;
  bool has_batches_ = false;
  std::size_t memory_bytes_ = 0;

  // A value is mostly read just before it is changed, and need not be read and decoded again then.
  mutable bool has_last_ = false;
  mutable std::string last_key_;
  mutable std::optional<StoredValue> last_value_;

  std::vector<std::pair<std::string, std::optional<StoredValue>>> before_;
};

}  // namespace sluice::session
