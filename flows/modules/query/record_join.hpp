#pragma once

// The ways in which JoinEnrichment makes one stream of records out of two.

#include <cstdint>
#include <memory>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module {

/// The work on one pair of flowfiles. Not thread-safe.
class RecordJoin {
 public:
  virtual ~RecordJoin() = default;

  /// Of the result.
  virtual records::SchemaPtr schema() const = 0;

  /// Does a little work, and returns false when all is done. Throws Error.
  virtual bool advance(Step& step, records::RecordOutput& output) = 0;

  /// The work so far, in about the unit of RecordContext::count_work().
  virtual std::uint64_t spent() const = 0;
};

/// The records of one flowfile of a pair. An Error says which that is, and where in it.
class JoinInput {
 public:
  /// `name` is `original` or `enrichment`. The reader must outlive this.
  JoinInput(const char* name, const records::RecordReader& reader, const FlowFile& flowfile, Step& step);

  /// As RecordSource::prepare().
  bool prepare();

  /// Valid until the next call. Null from the end on.
  records::Record* next();

  const char* name() const { return name_; }
  records::RecordSource& source() const { return *source_; }

 private:
  [[noreturn]] void fail(const Error& error) const;

  const char* name_;
  std::unique_ptr<records::RecordSource> source_;
  records::Record record_;
  bool has_ended_ = false;
};

// Both pair the records by their positions. The inputs are prepared, and must outlive the result. Both throw Error.

/// Makes a record with the fields `original` and `enrichment` of each pair.
std::unique_ptr<RecordJoin> wrapping_join(JoinInput& original, JoinInput& enrichment);

/// Sets the enrichment's fields in each record that `path` selects in the original.
std::unique_ptr<RecordJoin> inserting_join(JoinInput& original, JoinInput& enrichment, records::RecordPath path);

}  // namespace sluice::query_module
