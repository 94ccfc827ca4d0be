#pragma once

// Gives the blocks of records that a worker has made to one of the engine's record writers.
//
//     BlockWriter writer(service, flowfile, {.like = source.schema(), .widens = true}, spool);
//     for (each block) { writer.write(block); drain(writer.bytes()); }
//     for (bool is_done = false; !is_done; drain(writer.bytes())) is_done = writer.finish();
//     writer.set_attributes(flowfile);

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice::script_module {

struct BlockWriterOptions {
  /// The fields that the output has in any case. Null for none.
  records::SchemaPtr schema;
  /// The schema grows until it holds every record, so the blocks are kept and nothing is printed before finish(). It
  /// has no effect on a writer that has a schema of its own.
  bool widens = false;
  /// A field that the schema gains keeps the type that it has here, if its values fit that. May be null.
  records::SchemaPtr like;
  /// `given` has an effect only on a writer that has a schema of its own.
  records::RecordWriteMode mode = records::RecordWriteMode::conformed;
  /// A value of another kind than its field is converted where that loses nothing, as `"5"` is for an int.
  bool coerces = false;
  /// Every record counts as Record::is_verbatim.
  bool is_verbatim = false;
  /// See RecordPrinter::expect_single_record().
  bool is_single_record = false;
};

/// Any call throws Error if a record cannot be written, and Outage. Not thread-safe.
class BlockWriter {
 public:
  /// `writer` and `spool` must outlive it. Several may share one spool.
  BlockWriter(const records::RecordWriter& writer, FlowFile flowfile, BlockWriterOptions options, SpillingList& spool);

  void write(std::string_view block);

  /// Prints about a megabyte of what is left, and returns true once that was all.
  bool finish();

  /// What has been printed. The caller takes it, and clears the string.
  std::string& bytes() { return sink_ ? sink_->bytes() : no_bytes_; }

  bool uses_spool() const { return options_.widens && !has_own_schema_; }

  std::uint64_t count() const { return count_; }

  /// As RecordSink::set_attributes(). Before finish(), only `mime.type` is final.
  void set_attributes(FlowFile& flowfile) const;

 private:
  std::unique_ptr<records::RecordSink> open_sink() const;
  void keep(std::string_view block);
  bool coerce_if_needed(const records::Schema& schema);
  void print(std::string_view block);

  const records::RecordWriter& writer_;
  FlowFile flowfile_;
  BlockWriterOptions options_;
  SpillingList& spool_;
  bool has_own_schema_;
  records::SchemaPtr schema_;  ///< `options_.schema`, as far as it has been widened
  bool may_need_coercion_ = false;
  std::vector<std::uint64_t> kept_blocks_;  ///< positions in the spool
  std::size_t printed_blocks_ = 0;
  std::unique_ptr<records::RecordSink> sink_;  ///< null while blocks are kept
  records::Record record_;
  std::uint64_t count_ = 0;
  std::string no_bytes_;
};

}  // namespace sluice::script_module
