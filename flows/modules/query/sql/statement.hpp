#pragma once

// The text of a query, with what was prepared for its last runs, so that a small flowfile costs no translation.

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/translation.hpp>

namespace sluice::query_module::sql {

class Database;

/// Thread-safe.
class Statement {
 public:
  /// A translation, and the database that runs it, if it needs one. One run uses it at a time.
  struct Prepared {
    Inputs inputs;
    std::vector<TableSchema> tables;
    Translation translation;
    std::shared_ptr<Database> database;
  };

  /// The text may have a `placeholder` for each of Inputs::values. If it is nothing but one placeholder, that value is
  /// the query.
  explicit Statement(std::string text);

  /// Throws Error if it is wrong whatever columns these tables have.
  void check(const std::vector<std::string>& table_names) const;

  /// For Query. Throws Error.
  std::unique_ptr<Prepared> prepare(const Inputs& inputs, std::vector<TableSchema> tables) const;
  void give_back(std::unique_ptr<Prepared> prepared) const;

 private:
  template <class Test>
  std::unique_ptr<Prepared> take_idle(Test test) const;

  std::string text_;
  bool is_value_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Prepared>> idle_;  ///< the latest last
};

}  // namespace sluice::query_module::sql
