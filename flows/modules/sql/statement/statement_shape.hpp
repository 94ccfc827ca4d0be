#pragma once

// What can be told of a statement from its words, without asking the database. Where in doubt, it gives the answer that
// is slower and safe.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sql_module {

struct StatementShape {
  /// The transaction that it can run in.
  enum class Transaction : std::uint8_t {
    shared,  ///< with other flowfiles, since a rollback undoes it and nothing else does
    own,     ///< one that has nothing else, since it may commit
    none,    ///< it is known to end a transaction, or to be refused in one
  };

  /// `sql` may hold several statements. Throws Error if it has none.
  static StatementShape of(std::string_view sql, Product product);

  Transaction transaction = Transaction::shared;
  std::size_t length = 0;  ///< of the text without the semicolon and comments after a single statement
  std::size_t placeholders = 0;
  bool is_insert = false;

  /// It is one complete INSERT, UPDATE, DELETE or the like, and gives no rows.
  bool only_changes_rows = false;

  /// The tables that its statements change, as written. An empty name stands for tables that cannot be told.
  std::vector<std::string> tables;

  // For `INSERT INTO table [(columns)] VALUES (...)` and nothing more.
  bool has_only_placeholders = false;  ///< in its one row
  std::vector<std::string> columns;    ///< as written, if it has only placeholders
  std::size_t literal_rows_at = 0;     ///< where its rows start if they hold only literals, and else zero
  std::size_t literal_row_width = 0;   ///< how many the first of those rows has
};

/// Whether the SQL holds only queries that, by their words, change nothing. A function that they call still might.
bool can_only_read(std::string_view sql, Product product);

/// Whether it calls a function other than the common aggregates.
bool calls_functions(std::string_view sql, Product product);

/// The flowfile's content without a byte order mark, valid as for Step::read(). Throws Error if it is too long or is
/// not UTF-8.
std::string_view read_sql_content(const FlowFile& flowfile, Step& step);

}  // namespace sluice::sql_module
