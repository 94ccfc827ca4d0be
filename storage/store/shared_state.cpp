#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/model/cache_record.hpp>
#include <sluice/flows/model/hash_index/hash_index.hpp>
#include <sluice/storage/store/schema.hpp>
#include <sluice/storage/store/shared_state.hpp>

namespace sluice::store {
namespace {

/// Starts the keys of the index's records, which come after all others.
constexpr std::string_view index_prefix = "\xff\xff";

constexpr std::array<std::string_view, 2> format_1_prefixes{"e", "l"};

/// The part of a table that holds the index.
class IndexTable final : public Table {
 public:
  explicit IndexTable(Table& table) : table_(table) {}

  std::optional<StoredValue> get(std::string_view key) const override { return table_.get(full(key)); }
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override {
    std::optional<std::string> key = table_.seek(full(prefix), full(from));
    if (key) key->erase(0, index_prefix.size());
    return key;
  }
  void put(std::string_view key, StoredValue value) override { table_.put(full(key), std::move(value)); }
  void erase(std::string_view key) override { table_.erase(full(key)); }

 private:
  static std::string full(std::string_view key) { return Encoder(index_prefix).raw(key).take(); }

  Table& table_;
};

}  // namespace

/// Entries of format 1 have a record each. They are read where they are, and each write moves one into the index.
class SharedState::Cache {
 public:
  explicit Cache(Table& table) : table_(table), index_table_(table), index_(index_table_) {
    index_.drop_when_merging([this](std::string_view bytes) { return CacheRecord::decode(bytes).until <= latest_; });
  }

  HashIndex& index() { return index_; }

  std::optional<StoredValue> get(const Uuid& digest) {
    if (const std::optional<std::string_view> bytes = index_.get(digest)) return StoredValue{std::string(*bytes)};
    const std::optional<std::string> old = find_old(digest);
    return old ? table_.get(*old) : std::nullopt;
  }

  void put(const Uuid& digest, std::string_view bytes) {
    latest_ = CacheRecord::decode(bytes).written;
    if (const std::optional<std::string> old = find_old(digest)) table_.erase(*old);
    index_.put(digest, bytes);
    if (const std::optional<std::string> other = first_old()) {
      index_.put(*CacheRecord::digest_in(*other), table_.get(*other).value().bytes);
      table_.erase(*other);
    }
  }

  void erase(const Uuid& digest) {
    if (const std::optional<std::string> old = find_old(digest)) table_.erase(*old);
    index_.erase(digest);
  }

 private:
  std::optional<std::string> first_old() {
    if (has_old_ == false) return std::nullopt;
    for (const std::string_view prefix : format_1_prefixes) {
      for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
        if (CacheRecord::digest_in(*key)) return key;
      }
    }
    has_old_ = false;
    return std::nullopt;
  }

  std::optional<std::string> find_old(const Uuid& digest) {
    if (!has_old_) has_old_ = first_old().has_value();
    if (!*has_old_) return std::nullopt;
    for (const std::string_view prefix : format_1_prefixes) {
      if (auto key = table_.first(Encoder(prefix).uuid(digest).take())) return key;
    }
    return std::nullopt;
  }

  Table& table_;
  IndexTable index_table_;
  HashIndex index_;
  TimePoint latest_;  ///< when the last entry was written
  std::optional<bool> has_old_;
};

SharedState::SharedState(const Store& store)
    : table_(store, shared_state_prefix), cache_(std::make_unique<Cache>(table_)) {}
SharedState::~SharedState() = default;

std::optional<StoredValue> SharedState::get(std::string_view key) const {
  const std::optional<Uuid> digest = CacheRecord::digest_in(key);
  return digest ? cache_->get(*digest) : table_.get(key);
}

std::optional<std::string> SharedState::seek(std::string_view prefix, std::string_view from) const {
  std::optional<std::string> key = table_.seek(prefix, from);
  if (key && key->starts_with(index_prefix)) key.reset();
  return key;
}

void SharedState::put(std::string_view key, StoredValue record) {
  const std::optional<Uuid> digest = CacheRecord::digest_in(key);
  digest ? cache_->put(*digest, record.bytes) : table_.put(key, std::move(record));
}

void SharedState::erase(std::string_view key) {
  const std::optional<Uuid> digest = CacheRecord::digest_in(key);
  digest ? cache_->erase(*digest) : table_.erase(key);
}

void SharedState::for_each(std::string_view from,
                           const std::function<bool(std::string_view, std::string_view)>& visit) {
  const bool is_indexed = from.size() == 1 + CacheRecord::digest_bytes && CacheRecord::digest_in(from);
  bool goes_on = true;
  if (from.empty() || is_indexed) {
    cache_->index().for_each(CacheRecord::digest_in(from).value_or(Uuid{}), [&](const Uuid& digest, auto bytes) {
      return goes_on = visit(Encoder({&CacheRecord::key_letter, 1}).uuid(digest).take(), bytes);
    });
  }
  for (auto key = seek({}, is_indexed ? std::string_view() : from); key && goes_on; key = next({}, *key))
    goes_on = visit(*key, table_.get(*key).value().bytes);
}

StagedChanges SharedState::take_changes() {
  cache_->index().save();
  return table_.take_changes();
}

}  // namespace sluice::store
