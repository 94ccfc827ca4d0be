#include <algorithm>
#include <tuple>

#include <sluice/flows/modules/sql/write/table_cache.hpp>

namespace sluice::sql_module {

bool CachedTable::is_described_by(const TableDescription& other) const {
  const auto facts = [](const Column& it) {
    return std::tie(it.name, it.type, it.type_name, it.element_type, it.precision, it.scale, it.is_nullable,
                    it.has_default, it.is_computed);
  };
  return description.name == other.name && description.primary_key == other.primary_key &&
         description.is_transactional == other.is_transactional &&
         std::ranges::equal(description.columns, other.columns, {}, facts, facts);
}

CachedTable* TableCache::find(const std::string& key) {
  const auto found = tables_.find(key);
  return found == tables_.end() ? nullptr : &found->second;
}

CachedTable& TableCache::put(const std::string& key, CachedTable table) {
  if (!tables_.empty() && tables_.size() >= capacity_ && !tables_.contains(key)) {
    tables_.erase(std::ranges::min_element(tables_, {}, [](const auto& entry) { return entry.second.described_at; }));
  }
  return tables_[key] = std::move(table);
}

}  // namespace sluice::sql_module
