#pragma once

// The tables that one task has written to, with the statements that it has generated for them.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/write/row_statement.hpp>

namespace sluice::sql_module {

struct CachedTable {
  /// Whether statements for it would be the same as for the other.
  bool is_described_by(const TableDescription& other) const;

  TableDescription description;
  TimePoint described_at;
  /// The batch in which it was described. A flowfile's table was altered for it before its batch began, so a
  /// description from that batch is certainly new enough.
  std::uint64_t batch = 0;
  std::vector<std::shared_ptr<const RowStatement>> statements;  ///< the latest last
};

class TableCache {
 public:
  explicit TableCache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if it has none. A table stays valid until the next put() or forget().
  CachedTable* find(const std::string& key);

  /// Past the capacity, it drops the table that was described first. With a capacity of zero it still has this one.
  CachedTable& put(const std::string& key, CachedTable table);

  template <class Condition>
  void forget(const Condition& is_stale) {
    std::erase_if(tables_, [&](const auto& entry) { return is_stale(entry.second); });
  }

 private:
  std::size_t capacity_;
  std::map<std::string, CachedTable> tables_;
};

}  // namespace sluice::sql_module
