#pragma once

// The queries into which GenerateTableFetch cuts one read of a table, in the text that NiFi gives them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/statement/database_type.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::sql_module {

/// All that is needed to make the pages, without the database. It is stored until the last has been sent.
struct PagePlan {
  static PagePlan decode(std::string_view bytes);
  std::string encode() const;

  /// How many flowfiles it makes. With no pages, that may be one empty one.
  std::uint64_t flowfile_count() const { return count == 0 && sends_empty ? 1 : count; }

  /// Sets the attributes of the flowfile with that index, and returns its content.
  std::string page(std::uint64_t index, FlowFile& flowfile) const;

  DatabaseType dialect = DatabaseType::generic;

  // SQL. All but `table` may be empty.
  std::string table;
  std::string columns;
  std::string max_value_columns;
  std::string condition;
  std::string order;
  std::string partition_column;
  /// If set, the last page adds this to the condition, and has no limit.
  std::string last_condition;

  std::uint64_t page_size = 0;   ///< zero for one page of all rows
  std::int64_t first_value = 0;  ///< of the partition column
  std::uint64_t count = 0;
  bool sends_empty = false;
  Uuid id;
  std::uint64_t next_index = 0;
};

}  // namespace sluice::sql_module
