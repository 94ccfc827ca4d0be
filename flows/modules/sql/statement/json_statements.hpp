#pragma once

// Makes the statement of ConvertJSONToSQL, and its attributes, from one JSON object.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::json {
class Object;
}

namespace sluice::sql_module {

/// All that the statements of one flowfile depend on. It is stored, so that they stay the same through a restart.
struct JsonStatementPlan {
  /// The numbers are stored.
  enum class Verb : std::uint8_t { insert = 0, update = 1, remove = 2 };

  struct Target {
    std::string name;
    std::string sql;
    std::string key_sql;  ///< as it is written in the WHERE of an UPDATE
    SqlType type = SqlType::other;
    bool is_required = false;
    bool is_key = false;
  };

  /// Sets `table` and `columns`, with the primary key as the keys. `translates_names` must be set.
  void describe(const TableReference& reference, bool quotes_columns, Connection& connection);

  /// Makes these the keys. Throws Error for one that is no column.
  void set_keys(const std::vector<Identifier>& keys);

  std::string encode() const;
  static JsonStatementPlan decode(std::string_view bytes);

  Verb verb = Verb::insert;
  bool translates_names = true;
  bool refuses_unmatched_fields = false;
  std::string prefix;  ///< of the attributes
  AttributeMap shared_attributes;
  std::string table;  ///< as SQL
  std::vector<Target> columns;
};

class JsonStatementMaker {
 public:
  explicit JsonStatementMaker(JsonStatementPlan plan);

  const JsonStatementPlan& plan() const { return plan_; }

  /// Returns the SQL, and adds its arguments to `attributes`. Throws Error.
  std::string make(const json::Object& object, AttributeMap& attributes);

  /// The required columns, or for an UPDATE the keys, for which the last object had no field.
  const std::vector<std::string_view>& missing_columns() const { return missing_; }

 private:
  JsonStatementPlan plan_;
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::map<std::string, std::size_t, std::less<>> by_translated_name_;
  std::vector<std::string_view> missing_;
};

}  // namespace sluice::sql_module
