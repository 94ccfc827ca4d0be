#pragma once

// A flowfile's records, and the names of all their fields, for a caller that converts values by types of its own.
//
// Inferring a schema takes a pass over the content, and such a caller needs only the names from it. A header has them
// without a pass, and JSON needs no more than a look at its keys.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {

/// Reads one flowfile after another, and reuses its memory. Any call throws Error if the content is malformed.
class FlowFileRecords {
 public:
  /// With `needs_schema`, schema() is never null. The reader must outlive this.
  FlowFileRecords(const records::RecordReader& reader, bool needs_schema);

  void open(const FlowFile& flowfile, Step& step);
  void close() { source_.reset(); }

  /// In the order of the schema, or in which they first appear.
  std::span<const std::string_view> names() const { return names_; }

  /// Null if it would have had to be inferred.
  const records::SchemaPtr& schema() const { return source_->schema(); }

  /// Null at the end. The record is valid until the next call. Throws Stopped when asked to.
  records::Record* next();

  /// Of the last record, from 1.
  std::uint64_t number() const { return number_; }

  /// For a message about the last record, such as `record 3, line 7`. It may be empty.
  std::string location() const;

 private:
  void collect_names(bool keeps_records);
  void add_names(const records::Value& fields);
  bool read();

  const records::RecordReader& reader_;
  bool needs_schema_;
  MemoryContent memory_;
  std::unique_ptr<records::RecordSource> source_;
  std::stop_token stop_;
  records::Record record_;
  std::uint64_t number_ = 0;

  std::vector<std::string_view> names_;
  std::unordered_set<std::string_view> known_names_;  ///< filled only once a record differs from the first
  records::Arena arena_;                              ///< for the names and the kept records
  std::vector<records::Value> kept_;
  bool is_kept_ = false;  ///< the records come from `kept_`
};

}  // namespace sluice::sql_module
