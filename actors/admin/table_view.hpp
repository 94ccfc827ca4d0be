#pragma once

#include <string>
#include <utility>

#include <sluice/storage/store/store.hpp>

namespace sluice::admin {

/// The committed records under one prefix, for reading while someone else commits. The key that seek() has just found
/// can be read even if it has been erased since.
class TableView final : public Table {
 public:
  TableView(const store::Store& store, std::string prefix) : store_(store), prefix_(std::move(prefix)) {}

  std::optional<StoredValue> get(std::string_view key) const override {
    return found_ == key ? record_ : store_.get(prefix_ + std::string(key));
  }

  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override {
    found_.reset();
    store_.scan(prefix_ + std::string(prefix), prefix_ + std::string(std::max(prefix, from)),
                [&](std::string_view key, StoredValue record) {
                  found_ = key.substr(prefix_.size());
                  record_ = std::move(record);
                  return false;
                });
    return found_;
  }

  void put(std::string_view /*key*/, StoredValue /*record*/) override { refuse(); }
  void erase(std::string_view /*key*/) override { refuse(); }

 private:
  static void refuse() { throw Error("a view of the store cannot be changed"); }

  const store::Store& store_;
  const std::string prefix_;
  mutable std::optional<std::string> found_;
  mutable std::optional<StoredValue> record_;
};

}  // namespace sluice::admin
