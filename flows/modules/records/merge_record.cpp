#include <algorithm>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>
#include <sluice/flows/sdk/merging/merger.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records_module {
namespace {

/// Opening a member costs about as much as reading this many bytes.
constexpr std::uint64_t member_cost_bytes = 1024;

/// Reads the bin's members twice: first to merge their schemas, and then to copy their records.
class MergeJob final : public BundleJob {
 public:
  MergeJob(const records::RecordReader& reader, const records::RecordWriter& writer, FlowFile first,
           MergedAttributes::Keep keep, bool schemas_may_differ)
      : reader_(reader),
        writer_(writer),
        first_(std::move(first)),
        attributes_(keep),
        is_merging_schemas_(schemas_may_differ) {}

  bool resume(const BinMembers& members, Step& step) override {
    outputs_.begin_turn(step.content());
    try {
      for (spent_bytes_ = 0; spent_bytes_ + outputs_.turn_bytes() < records::record_turn_bytes;) {
        if (source_) {
          advance();
        } else if (!open_next(members) && !std::exchange(is_merging_schemas_, false)) {
          return true;
        }
      }
    } catch (const Error& error) {
      throw Error(records::record_failure_reason(error, source_.get()));
    }
    return false;
  }

  LeftOut fill(FlowFile& bundle) override {
    for (const auto& [name, value] : attributes_.kept()) bundle.set(name, value);
    output_->finish_into(bundle);
    return {};
  }

 private:
  /// At the end it returns false, and starts the walk again.
  bool open_next(const BinMembers& members) {
    if (next_ == range_.end) {
      std::optional<MemberCursor::Range> range = walk_.next(members);
      if (!range) {
        walk_ = {};
        return false;
      }
      range_ = std::move(*range);
      next_ = range_.first;
      if (next_ == 0 && !is_merging_schemas_) attributes_.add(range_.run->flowfiles);
    }
    source_ = reader_.open(range_.run->flowfiles[next_++]);
    spent_bytes_ += member_cost_bytes;
    return true;
  }

  void advance() {
    const std::uint64_t before = source_->progress();
    const bool has_more = !source_->prepare() || use_source();
    spent_bytes_ += source_->progress() - before + records::record_cost_bytes;
    if (!has_more) source_.reset();
  }

  /// Returns whether there is more to do with it.
  bool use_source() {
    if (!schema_) schema_ = parts_.emplace_back(source_->schema());
    if (is_merging_schemas_) {
      records::SchemaPtr merged = records::merge(schema_, source_->schema());
      if (std::exchange(schema_, merged) != merged) parts_.push_back(source_->schema());
      return false;
    }
    if (output_ == nullptr) output_ = &outputs_.open(writer_.open(first_, schema_));
    if (!source_->next(record_)) return false;
    output_->write(record_);
    return true;
  }

  const records::RecordReader& reader_;
  const records::RecordWriter& writer_;
  FlowFile first_;
  MergedAttributes attributes_;
  bool is_merging_schemas_;
  std::uint64_t spent_bytes_ = 0;

  MemberCursor walk_;
  MemberCursor::Range range_;
  std::size_t next_ = 0;
  std::unique_ptr<records::RecordSource> source_;
  records::Record record_;

  records::SchemaPtr schema_;
  std::vector<records::SchemaPtr> parts_;  ///< the merged schema may point into these
  records::RecordOutputs outputs_;
  records::RecordOutput* output_ = nullptr;
};

class MergeRecord final : public Merger {
 public:
  explicit MergeRecord(Setup& setup)
      : Merger(setup, BinRules::Unit::records),
        reader_(setup.service<records::RecordReader>(records::record_reader_property().name)),
        writer_(setup.service<records::RecordWriter>(records::record_writer_property().name)),
        keep_(MergedAttributes::keep_of(setup)) {}

 private:
  RecordCount count_records(const FlowFile& flowfile, Step& step) const override {
    const auto check_stop = [&] {
      if (step.stop_token().stop_requested()) throw Stopped();
    };
    const std::unique_ptr<records::RecordSource> source = reader_->open(flowfile);
    records::Record record;
    try {
      while (!source->prepare()) check_stop();
      while (source->next(record)) check_stop();
    } catch (const Error& error) {
      throw Error(records::record_failure_reason(error, source.get()));
    }
    if (source->schema() != last_schema_) {
      last_digest_ = digest(records::to_avro_text(*source->schema()));
      last_schema_ = source->schema();
    }
    return {record.number, last_digest_};
  }

  std::unique_ptr<BundleJob> begin(const FlowFile& first, std::uint64_t /*count*/, Step& /*step*/) const override {
    return std::make_unique<MergeJob>(*reader_, *writer_, first, keep_, reassembles());
  }

  std::shared_ptr<records::RecordReader> reader_;
  std::shared_ptr<records::RecordWriter> writer_;
  MergedAttributes::Keep keep_;

  // The processor has one task.
  mutable records::SchemaPtr last_schema_;
  mutable Uuid last_digest_;
};

}  // namespace

Spec merge_record_spec() {
  Spec spec{
      .type = "MergeRecord",
      .summary = "Joins the records of flowfiles: by count and size, or by putting fragments back together.",
      .details =
          "Bins work as for MergeContent: see [Merging](guides/merging.md). In bin packing only flowfiles with the "
          "same schema share a bin, and one that cannot be read fails alone. Defragment gives the bundle the "
          "fields of all its fragments. See [Records](guides/records.md).",
      .properties = {records::record_reader_property(), records::record_writer_property(),
                     MergedAttributes::property()},
      .relationships = Merger::relationships(),
      .writes = {{"record.count", "How many records the bundle has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"merge.completion.reason", "`merge.reason` in words, such as `Bin is full`."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Minimum Number of Records": 1000})",
      .create = construct<MergeRecord>,
      .keeps_bins = true,
      .nifi = {.old_keys = {{"max-bin-size", "Maximum Bin Size"},
                            {"max-records", "Maximum Number of Records"},
                            {"max.bin.count", "Maximum Number of Bins"},
                            {"min-bin-size", "Minimum Bin Size"},
                            {"min-records", "Minimum Number of Records"}}},
  };
  std::ranges::move(BinRules::properties(BinRules::Unit::records), std::back_inserter(spec.properties));
  std::ranges::move(Merger::written_attributes(), std::back_inserter(spec.writes));
  return spec;
}

}  // namespace sluice::records_module
