#pragma once

// Runs SQL over the records of one or more flowfiles. A processor keeps a Statement, and makes a Query for each run:
//
//     sql::Query query(statement, {{"FLOWFILE", &source, flowfile.size()}}, {.formats = &reader.formats()});
//     records::RecordOutput& output = context.open_output(query.schema());
//     while (query.advance(sql::Resources::of(step), [&](const records::Record& row) { output.write(row); })) {}

#include <functional>

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/modules/query/sql/translation.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::query_module::sql {

struct Table {
  std::string name;
  const records::RecordSource* source;  ///< prepared; it must outlive the query, which reads it through reopen()
  std::uint64_t bytes;                  ///< the size of its content
};

/// What a query may use during one call.
struct Resources {
  static Resources of(Step& step) { return {step.stop_token(), &step.content()}; }

  std::stop_token stop;
  ContentWriter* content = nullptr;  ///< grants the disk space for what does not fit in memory
};

/// The text of a query. Thread-safe.
class Statement {
 public:
  /// The text may have a `placeholder` for each of Inputs::values.
  explicit Statement(std::string text) : text_(std::move(text)) {}

  /// Throws Error if it is wrong whatever columns these tables have.
  void check(const std::vector<std::string>& table_names) const;

 private:
  friend class Query;

  std::string text_;
};

/// One run of a statement, which must outlive it. Not thread-safe.
class Query {
 public:
  /// Throws Error.
  Query(const Statement& statement, const std::vector<Table>& tables, const Inputs& inputs);

  /// Of the result.
  const records::SchemaPtr& schema() const { return schema_; }

  /// Does some of the work, and passes on the rows that it yields. Returns false when all is done. The calls may be in
  /// different turns. Throws Error, with the location of the record at fault, or Outage or Stopped.
  bool advance(const Resources& resources, const std::function<void(const records::Record&)>& write);

  /// The work so far, in about the unit of RecordContext::count_work().
  std::uint64_t spent() const { return database_.spent(); }

 private:
  struct VirtualTable;
  struct Cursor;
  struct Binding {
    Query* query;
    const records::RecordSource* source;
  };

  bool next(records::Record& record, const std::stop_token& stop);

  std::vector<Binding> bindings_;
  records::SchemaPtr schema_;
  records::Record record_;
  std::shared_ptr<records::RecordSource> latest_;
  Database database_;
  sqlite3_stmt* statement_ = nullptr;
};

}  // namespace sluice::query_module::sql
