#pragma once

// Runs a translated query over a flowfile's records.

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/modules/query/sql/translation.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::query_module::sql {

/// The records stream through an SQLite virtual table, and each table scan reads the content again. Not thread-safe.
class Query {
 public:
  /// The source is prepared, and must outlive it. Throws Error.
  Query(const Translation& translation, const records::RecordSource& source, const records::ValueFormats& formats,
        std::uint64_t content_bytes);

  /// Returns false at the end. The record stays valid until the next call. Throws Error, or Stopped.
  bool next(records::Record& record, const std::stop_token& stop);

  /// The work so far, in the Database's steps.
  std::uint64_t spent() const { return database_.spent(); }

  /// For an error message: the location of the record that was read last, if its scan has not ended.
  std::string location() const { return latest_ ? latest_->location() : ""; }

 private:
  struct Table;
  struct Cursor;

  const records::RecordSource& source_;
  records::SchemaPtr schema_;
  std::shared_ptr<records::RecordSource> latest_;
  Database database_;
  sqlite3_stmt* statement_ = nullptr;
};

}  // namespace sluice::query_module::sql
