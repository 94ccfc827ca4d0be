#pragma once

// The base of the lookup services that read a table. It borrows a connection for each key that it has to ask for, and
// so holds none while its processor waits.

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/sdk/lookups.hpp>
#include <sluice/flows/sdk/records/lookup_cache.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

class DatabaseLookup : public records::LookupService {
 public:
  /// Adds the properties that this class reads, and what goes with them, to a service's spec.
  static Spec complete_spec(Spec own);

  bool blocks() const final { return true; }
  void start(Environment& environment) final;

  /// Without a flowfile, the expressions see no attributes, and no stop ends a lookup.
  std::shared_ptr<const records::LookupTable> table(Environment& environment) const final;
  std::shared_ptr<const records::LookupTable> open(const FlowFile& flowfile, Step& step) const final;

 protected:
  /// `columns_property` lists the columns to read. If it is not set, all are read.
  DatabaseLookup(Setup& setup, std::string_view columns_property);

  /// What to answer for a row, which is an object. The result may point into it or into `arena`.
  virtual std::optional<records::Value> answer_for(const records::Value& row, records::Arena& arena) const = 0;

 private:
  class Table;

  std::shared_ptr<ConnectionPool> pool_;
  Expression table_;
  Expression columns_;
  std::string key_column_;
  bool has_cache_;
  bool clears_at_start_;
  Duration expiration_;  ///< zero for none
  mutable std::mutex mutex_;
  mutable records::LookupCache cache_;
};

}  // namespace sluice::sql_module
