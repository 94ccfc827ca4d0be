#pragma once

// Reads the rows of a SELECT through `COPY ... TO STDOUT`. For a large result that takes about a third less CPU time
// than streamed_result.hpp, where libpq makes a whole PGresult of each row. It costs one more round trip, to learn the
// types of the columns, and COPY takes no parameters.

#include <cstdint>
#include <memory>
#include <string_view>

#include <sluice/flows/modules/sql/postgresql/side_connection.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>

namespace sluice::sql_module::postgresql {

/// Keeps a connection that runs many small queries from paying for that round trip.
class ResultSizes {
 public:
  bool expects_large() const { return small_in_a_row_ < small_until_expected; }
  void note_query() { ++small_in_a_row_; }
  void note_rows(std::uint64_t rows) { small_in_a_row_ = rows < large_rows ? small_in_a_row_ : 0; }

 private:
  static constexpr std::uint64_t small_until_expected = 8;
  static constexpr std::uint64_t large_rows = 1000;

  std::uint64_t small_in_a_row_ = 0;
};

/// Runs `sql` and waits for its first row. Returns null, and has run nothing, unless it is one SELECT that gives rows.
/// All the references must outlive the result.
std::unique_ptr<Result> select_by_copy(std::string_view sql, Session& session, const CallLimits& limits,
                                       TypeCatalog& types, SideConnection& side, ResultSizes& sizes);

}  // namespace sluice::sql_module::postgresql
