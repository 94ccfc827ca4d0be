#pragma once

// Reads the records of one of a query's tables, on all idle threads where the format allows that.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/budget.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::query_module::sql {

struct Table {
  std::string name;
  /// It is prepared, and must outlive the query. The query reads it through reopen(), but reads it itself first if its
  /// schema is a guess.
  records::RecordSource* source;
  std::uint64_t bytes;  ///< the size of its content
};

/// An error whose message begins with the location of its record.
class LocatedError : public Error {
 public:
  using Error::Error;
};

/// Not thread-safe.
class TableReader {
 public:
  /// One pass over the records.
  class Pass {
   public:
    explicit Pass(TableReader& reader);

    /// Gives many records to consumers, or one to `take`. Returns false at the end. Throws LocatedError for the faults
    /// of records, which include what `take` throws.
    bool read_some(const records::PieceConsumerFactory& make_consumer,
                   const std::function<void(const records::Record&)>& take);

   private:
    Budget& budget_;
    std::unique_ptr<records::RecordSource> reopened_;
    records::RecordSource& source_;
    std::uint64_t progress_;
    records::Record record_;
  };

  /// `fields` is as in Translation::fields. All must outlive it.
  TableReader(const Table& table, const std::optional<std::vector<std::string>>& fields, Budget& budget)
      : source_(*table.source),
        schema_(source_.schema()),
        bytes_(table.bytes),
        fields_(fields),
        budget_(budget),
        is_unread_(source_.is_guessed()) {}

  const records::Schema& schema() const { return *schema_; }
  std::uint64_t bytes() const { return bytes_; }

  /// Throws the error with the location of a record, which takes a pass up to there.
  [[noreturn]] void blame(std::uint64_t record_number, const Error& error) const;

 private:
  records::RecordSource& source_;
  records::SchemaPtr schema_;
  std::uint64_t bytes_;
  const std::optional<std::vector<std::string>>& fields_;
  Budget& budget_;
  bool is_unread_;  ///< whether the next pass is to read `source_` itself
};

}  // namespace sluice::query_module::sql
