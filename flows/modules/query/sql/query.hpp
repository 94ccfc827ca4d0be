#pragma once

// Runs SQL over the records of one or more flowfiles. A processor keeps a Statement, and makes a Query for each run:
//
//     sql::Query query(statement, {{"FLOWFILE", &source, flowfile.size()}}, {.formats = &reader.formats()});
//     records::RecordOutput& output = context.open_output(query.schema());
//     while (query.advance(sql::Resources::of(step), output)) {}

#include <functional>
#include <memory>

#include <sluice/flows/modules/query/sql/statement.hpp>
#include <sluice/flows/modules/query/sql/table_reader.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::query_module::sql {

/// What a query may use during one call.
struct Resources {
  static Resources of(Step& step) { return {step.stop_token(), &step.content()}; }

  std::stop_token stop;
  ContentWriter* content = nullptr;  ///< grants the disk space for what does not fit in memory
};

/// One run of a statement, which must outlive it. Not thread-safe.
class Query {
 public:
  using Write = std::function<void(const records::Record&)>;

  /// Throws Error.
  Query(const Statement& statement, const std::vector<Table>& tables, const Inputs& inputs);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  /// Of the result.
  const records::SchemaPtr& schema() const;

  /// Works for a few milliseconds, and passes on the rows that this yields. Returns false when all is done. The calls
  /// may be in different turns. Throws Error, with the location of the record at fault, or Outage or Stopped.
  bool advance(const Resources& resources, const Write& write);

  /// The same, but idle threads may print the rows.
  bool advance(const Resources& resources, records::RecordOutput& output);

  /// The work so far, in about the unit of RecordContext::count_work().
  std::uint64_t spent() const;

 private:
  class Run;

  std::unique_ptr<Run> run_;
};

}  // namespace sluice::query_module::sql
