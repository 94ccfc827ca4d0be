#pragma once

// One scheduled run of QueryDatabaseTable: a query, and the polls that send its rows and move the position with them.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/read/new_row_filter.hpp>
#include <sluice/flows/modules/sql/read/result_output.hpp>

namespace sluice::sql_module {

struct TableReadSettings {
  std::shared_ptr<const ConnectionPool> pool;
  TableSelection selection;
  OutputProperties output;
  std::map<std::string, std::string> initial_values;  ///< by plain_column_name()
  bool starts_at_maximum = false;
  std::uint64_t max_fragments = 0;
  std::string isolation_level;  ///< as SQL spells it, or empty for the connection's own
  Duration timeout{};
  Relationship success;
};

/// What one run leaves to the next, to make an idle one cheap. None of it is stored.
struct TableReadCache {
  std::optional<TableQuery> query;
  TimePoint described;
  /// How many rows had the position's value when all were last compared with the ties, and when that was.
  std::uint64_t rows_at_position = 0;
  TimePoint compared;
};

class TableRead final : private RowConsumer {
 public:
  /// Borrows a connection. The settings and the cache must outlive it.
  TableRead(const TableReadSettings& settings, TableReadCache& cache, Step& step);
  ~TableRead() override;

  /// Works for one poll, and returns true once all is sent.
  bool advance(Step& step);

  bool has_sent() const { return has_sent_; }
  /// Whether it has left new rows for the next run.
  bool has_left_rows() const { return has_left_rows_; }

 private:
  void start(Step& step);
  void begin_transaction();
  void release_connection();

  void load_position(Step& step);
  /// Nothing if there are certainly no new rows.
  std::optional<MaxValue> find_maximum(Step& step);
  void skip_present_rows(const MaxValue& maximum, Step& step);
  void run_query(const std::optional<MaxValue>& maximum, Step& step);
  void open_output(Step& step);
  void store_position(bool is_done, Step& step);
  void find_max_value_attributes();

  Verdict see(std::span<const records::Value> row) override;
  std::string mark() override;
  void send(FlowFile& flowfile, const ResultFragment& fragment, Step& step) override;

  const TableReadSettings& settings_;
  TableReadCache& cache_;
  const Database& database_;
  BorrowedConnection connection_;
  bool must_restore_isolation_ = false;
  OutputOptions options_;

  // Only with maximum-value columns.
  std::optional<ReadPosition> position_;
  std::vector<MaxValue> other_maximums_;
  std::optional<NewRowFilter> filter_;
  PositionChange sent_;  ///< by this poll
  AttributeMap max_value_attributes_;

  BoundStatement statement_;
  std::unique_ptr<Result> result_;
  FragmentNumbering numbering_;
  std::optional<ResultOutput> output_;
  std::uint64_t rows_left_;
  bool has_started_ = false;
  bool has_sent_ = false;
  bool has_left_rows_ = false;
};

}  // namespace sluice::sql_module
