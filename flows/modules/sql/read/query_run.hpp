#pragma once

// One run of the query of ExecuteSQL or ExecuteSQLRecord, over any number of turns of a job or polls of a source.
//
// A result cannot be continued after a crash or an outage. So the position holds the number of rows that have been sent
// and their hash. The query then runs again, and those rows are skipped if they are the same. If not, all are sent
// again, as fragments of another identifier.

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/read/result_output.hpp>
#include <sluice/flows/modules/sql/statement/statement_template.hpp>

namespace sluice::sql_module {

struct QuerySettings {
  std::shared_ptr<ConnectionPool> pool;
  std::optional<StatementTemplate> query;  ///< without it, the content is the query
  std::vector<StatementTemplate> pre_queries;
  std::vector<StatementTemplate> post_queries;
  std::uint64_t session_owner = 0;  ///< for Database::borrow_as(). Not zero if there are pre- or post-queries
  AttributeMap arguments;
  Expression timeout;
  bool auto_commits = true;
  bool keeps_content = false;  ///< of an input whose statement gives no result
  OutputProperties output;
  Relationship success;
};

/// After any call has thrown, it can only be destroyed.
class QueryRun final : private RowConsumer {
 public:
  /// `input` is null in a source. `position` is empty, or one that position() gave. The settings must outlive it.
  QueryRun(const QuerySettings& settings, const FlowFile* input, std::string_view position);
  QueryRun(const QueryRun&) = delete;
  QueryRun& operator=(const QueryRun&) = delete;
  ~QueryRun() override { abandon_query(); }

  /// Works for one turn, and returns whether all is done. Throws Error if the query is at fault, a timeout included.
  bool advance(Step& step);

  /// Then, if there is an input: the last output. It has not been sent, and takes the place of the input.
  const FlowFile& last_output() const { return *held_; }

  /// Empty until a flowfile has been sent.
  std::string position() const;

 private:
  /// A place in the results, with the hash of all rows before it.
  struct Mark {
    std::uint64_t result = 0;  ///< counts only those with columns
    std::uint64_t rows = 0;
    std::uint64_t hash = 0;

    std::string encode() const;
    static Mark decode(std::string_view bytes);
    bool operator==(const Mark&) const = default;
  };

  /// What has been sent.
  struct Progress {
    Uuid id;
    std::uint64_t fragments = 0;
    std::uint64_t stated_count = 0;  ///< their `fragment.count`, or zero
    bool is_hashed = false;
    Mark mark;
  };

  enum class Turn : std::uint8_t { unfinished, finished, result_has_changed };

  Turn take_turn(Step& step);
  void start(Step& step);
  void run_all(const std::vector<StatementTemplate>& queries, std::string_view what);
  Turn read_results(Step& step);
  Turn skip_sent_rows(Step& step);
  void end_query();
  void abandon_query();
  void start_over(Step& step);
  FlowFile without_result(Step& step) const;
  void send_held(Step& step);

  bool states_count() const { return options_.max_rows > 0 && options_.batch_size == 0; }
  bool makes_real_fragments() const { return input_ && states_count(); }
  const FlowFile* input() const { return input_ ? &*input_ : nullptr; }

  Verdict see(std::span<const records::Value> row) override;
  std::string mark() override;
  FlowFile create(Step& step) override;
  void send(FlowFile& flowfile, const ResultFragment& fragment, Step& step) override;

  const QuerySettings& settings_;
  std::optional<FlowFile> input_;
  Progress sent_;

  bool has_started_ = false;
  bool may_remove_rows_ = false;  ///< so that a second run would not find them
  std::string transit_uri_;
  OutputOptions options_;
  Duration timeout_{};
  Duration execution_time_{};
  const Database* database_ = nullptr;
  BorrowedConnection connection_;  ///< null once the query has ended
  std::unique_ptr<Result> result_;

  Mark read_;
  bool is_skipping_ = false;
  bool is_reading_ = false;    ///< the last of `outputs_` has the current result
  std::uint64_t written_ = 0;  ///< fragments, those of an earlier run too
  std::deque<ResultOutput> outputs_;

  std::optional<Fragments> fragments_;  ///< of this turn
  std::optional<FlowFile> held_;        ///< the latest output, which may turn out to be the last
  Mark held_mark_;
};

}  // namespace sluice::sql_module
